"""The sensor drivers' share of the CPU, by the cycle model, from raw samples to the application's queue.

The drivers run as they are, but with their registers in plain memory, where nothing is ever busy.
"""

from dataclasses import dataclass

import numpy as np

from tinybearing.model import Model
from tinybearing.sensor_rates import ADC_RATE_HZ, IIS3DWB_RATE_HZ
from tinybearing.toolchain import firmware_dir
from tinybearing_compiler import c_text, toolchain
from tinybearing_compiler.cycle_model.processor import Processor
from tinybearing_compiler.cycle_model.program import build_program
from tinybearing_export.memory_budget import network_target
from tinybearing_export.sources import generated_sources

TICK_S = 0.005
TICKS = 12
INTERRUPT_CYCLES = 24
SPI_BYTE_CYCLES = 8 * 32

# It is also the tag that the IIS3DWB puts before a sample. Only clipping makes the time depend on the data.
UNCLIPPED_BYTE = b"\x10"


@dataclass(frozen=True)
class _Driver:
    """`arrival` is C that does the hardware's part: it makes COUNT more samples ready."""

    file: str
    name: str
    rate_hz: float
    arrival: str
    waiting_cycles: int


_DRIVERS = {
    "iis3dwb": _Driver(
        "iis3dwb.c",
        "tb_iis3dwb_driver",
        IIS3DWB_RATE_HZ,
        """SPI2->SR = SPI_SR_TXE | SPI_SR_RXNE;
        axis_offset = 1;
        begin_burst(COUNT);
        DMA1->S[receiver.stream].CR = 0;""",
        waiting_cycles=4 * SPI_BYTE_CYCLES,  # The status, and the burst's address.
    ),
    "adc": _Driver(
        "analog.c",
        "tb_analog_driver",
        ADC_RATE_HZ,
        "DMA2->S[converter.stream].NDTR = RING_SAMPLES - (read_index + COUNT) % RING_SAMPLES;",
        waiting_cycles=0,
    ),
}

_HARNESS = """
#include "sensor.c"
#include "{driver.file}"
{count}

void set_up(void) {{
    running = &{driver.name};
    format = (tb_sensor_format_t){{.rail = RAIL}};
    tb_resampler_start(&resampler, running->filter, {ratio});
}}

void one_tick(void) {{
    {driver.arrival}
    tb_sensor_tick();
}}
"""


def sensor_cpu_percent(model: Model) -> dict[str, float]:
    generated = generated_sources(model)
    headers = {name: text for name, text in generated.items() if name.endswith(".h")}
    files = headers | {"tb_sensor_filters.c": generated["tb_sensor_filters.c"]}
    return {sensor: _cpu_percent(driver, files) for sensor, driver in _DRIVERS.items()}


def _cpu_percent(driver: _Driver, files: dict[str, str]) -> float:
    firmware = firmware_dir()
    board, portable = firmware / "boards/stm32f407", firmware / "boards/portable"
    count = round(driver.rate_hz * TICK_S)
    ratio = f"{c_text.literal(driver.rate_hz)} / TB_RESAMPLED_RATE_HZ"
    harness = _HARNESS.format(driver=driver, count=c_text.define("COUNT", count), ratio=ratio)
    support = [board / name for name in ("clock.c", "dma.c", "pins.c", "spi.c")]
    sources = [*support, portable / "resampler.c", portable / "extremes.c", firmware / "core/app/sample_queue.c"]
    # The cache of programs watches headers, so the included sources go in as text.
    for name in ("sensor.c", driver.file):
        harness = harness.replace(f'#include "{name}"', (board / name).read_text(encoding="utf-8"))
    processor = Processor(
        build_program(
            files | {"harness.c": harness},
            ["one_tick", "set_up"],
            sources,
            [board, portable, firmware / "core", toolchain.cmsis_core_dir()],
            ["-O2", "-DPERIPHERALS=0x22000000u"],
        )
    )
    processor.call("set_up")
    processor.write("tb_sensor_buffer", UNCLIPPED_BYTE * processor.symbols["tb_sensor_buffer"].size_bytes)
    processor.call("one_tick")  # Fills the filter.
    cycles = np.mean([processor.measure("one_tick").cost.cycles for _ in range(TICKS)])
    return float(
        100
        * (cycles + driver.waiting_cycles + INTERRUPT_CYCLES)
        * driver.rate_hz
        / count
        / network_target(None).clock_hz
    )
