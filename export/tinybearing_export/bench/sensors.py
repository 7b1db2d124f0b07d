"""The sensor drivers' share of the CPU, by the cycle model, from raw samples to the application's queue.

The drivers and the bus code run as they are, but with the registers in plain memory. A harness plays the
hardware's part between ticks, from each sensor's entry in the table.
"""

import numpy as np

from tinybearing.boards import Board, load_board
from tinybearing.model import Model
from tinybearing.sensors import TICK_US, Sensor
from tinybearing.toolchain import firmware_dir
from tinybearing_compiler import c_text, toolchain
from tinybearing_compiler.cycle_model.processor import Processor
from tinybearing_compiler.cycle_model.program import build_program
from tinybearing_export.memory_budget import network_target
from tinybearing_export.sources import generated_sources
from tinybearing_export.sources.board import board_files

# An SPI sensor's first tick only begins a read, and the next one fills the filter.
WARM_UP_TICKS = 2
# Enough for the ADC's ring to wrap a few times, which splits a tick's samples into two blocks.
MEASURED_TICKS = 12
# Twelve cycles to enter an interrupt, and as many to leave it.
INTERRUPT_CYCLES = 24
# The sensor's bus runs at this rate, and the core waits out each byte that is not moved by DMA.
SPI_CLOCK_HZ = 5_250_000

_SOURCES = (
    "core/app/sample_queue.c",
    *(f"drivers/{name}.c" for name in ("sensor", "resampler", "extremes")),
    *(f"stm32f4/{name}.c" for name in ("adc", "clock", "dma", "pins", "spi", "tachometer")),
)

# A data register in plain memory cannot answer, so each exchange is made, and then given the next reply.
_SCRIPTED_SPI = """
#include "drivers/bus.h"
extern const uint8_t *next_reply;
static inline uint8_t scripted_exchange(const tb_spi_device_t *device, uint8_t byte) {
    tb_spi_exchange(device, byte);
    return *next_reply++;
}
#define tb_spi_exchange scripted_exchange
"""

# The driver's own `start` would wait for a real sensor, so only its `poll` is used.
_HARNESS = """
#include "drivers/sensor.h"
#include "stm32f4/registers.h"
#include "tb_sensor_filters.h"

extern const tb_sensor_driver_t DRIVER;
static tb_sensor_driver_t driver;
const tb_sensor_t tb_sensors[TB_SENSOR_COUNT] = {{&driver, &FILTER}};
const uint8_t *next_reply;

static bool start(const tb_settings_t *settings, tb_sensor_format_t *format) {
    (void)settings;
    *format = (tb_sensor_format_t){.rate_hz = RATE_HZ, .rail_counts = INT16_MAX};
    return true;
}

void set_up(void) {
    driver = (tb_sensor_driver_t){.start = start, .poll = DRIVER.poll};
    SPI1->SR = SPI2->SR = SPI_SR_TXE | SPI_SR_RXNE;
    tb_board_sensor_start(&(tb_settings_t){0}, TB_RESAMPLED_RATE_HZ);
}

/* Every DMA transfer ends, and a circular one moves on by a tick's samples. */
void pass_a_tick(void) {
    static size_t samples;
    const size_t ring_samples = TB_SENSOR_BUFFER_BYTES / sizeof(int16_t);
    samples += SAMPLES_PER_TICK;
    for (unsigned stream = 0; stream < 8; stream++) {
        DMA1->S[stream].CR = DMA2->S[stream].CR = 0;
        DMA1->S[stream].NDTR = DMA2->S[stream].NDTR = ring_samples - samples % ring_samples;
    }
    next_reply = replies;
}
"""


def sensor_cpu_percent(model: Model) -> dict[str, float]:
    board = load_board()
    generated = generated_sources(model) | board_files(board)
    files = {
        name: text
        for name, text in generated.items()
        if name.endswith(".h") or name in ("tb_sensor_filters.c", "tb_board_pins.c")
    }
    return {sensor.label: _cpu_percent(sensor, board, files) for sensor in Sensor}


def _cpu_percent(sensor: Sensor, board: Board, files: dict[str, str]) -> float:
    spec, core_hz = sensor.spec, board.clock.core_hz
    samples_per_tick = round(spec.raw_rate_hz * TICK_US / 1e6)
    replies = spec.spi_replies(samples_per_tick)
    processor = _load_harness(sensor, samples_per_tick, replies, files)
    processor.call("set_up")
    buffer_bytes = processor.symbols["tb_sensor_buffer"].size_bytes
    wait_states = network_target(None).flash_wait_states
    cycles = []
    for _ in range(WARM_UP_TICKS + MEASURED_TICKS):
        processor.write("tb_sensor_buffer", (spec.example_sample * buffer_bytes)[:buffer_bytes])
        processor.call("pass_a_tick")
        cycles.append(processor.measure("tb_sensor_tick", flash_wait_states=wait_states).cost.cycles)
    spi_wait_cycles = len(replies) * 8 * core_hz / SPI_CLOCK_HZ
    tick_cycles = np.mean(cycles[WARM_UP_TICKS:]) + spi_wait_cycles + INTERRUPT_CYCLES
    return float(100 * tick_cycles * spec.raw_rate_hz / samples_per_tick / core_hz)


def _load_harness(sensor: Sensor, samples_per_tick: int, replies: bytes, files: dict[str, str]) -> Processor:
    firmware = firmware_dir()
    definitions = [
        "#include <stdint.h>",
        f"#define DRIVER tb_{sensor.spec.driver}_driver",
        f"#define FILTER tb_{sensor.label}_filter",
        f"#define RATE_HZ TB_{sensor.name}_RATE_HZ",
        c_text.define("SAMPLES_PER_TICK", samples_per_tick),
        c_text.array(
            "replies", np.frombuffer(replies + b"\0", np.uint8), static=True
        ),  # C has no empty array.
    ]
    driver = (firmware / f"drivers/{sensor.spec.driver}.c").read_text(encoding="utf-8")
    program = build_program(
        files | {"harness.c": "\n".join([*definitions, _HARNESS]), "driver.c": _SCRIPTED_SPI + driver},
        ["tb_sensor_tick", "set_up", "pass_a_tick"],
        [firmware / name for name in _SOURCES],
        [firmware, firmware / "core", toolchain.cmsis_core_dir()],
        ["-O2", "-DPERIPHERALS=0x22000000u"],
    )
    return Processor(program)
