"""A board's Renode platform: the chip's file, then what follows from the board and the table of sensors.

Renode joins entries that have the same name, so a later one adds to a part that the chip's file declares.
"""

from tinybearing import stm32f4
from tinybearing.boards import Board, MemoryLayout
from tinybearing.protocol.messages import BAUD
from tinybearing.sensors import Sensor
from tinybearing.toolchain import firmware_dir

# The display model's inputs, in the order of their numbers.
_DISPLAY_INPUTS = ("DISPLAY_SELECT", "DISPLAY_DATA", "DISPLAY_RESET")

# The chip's boot ROM and option bytes, and its alias of SRAM's bits. They have no model, but are not holes.
_SYSTEM_MEMORY_START, _SYSTEM_MEMORY_END = 0x1FFF_0000, 0x1FFF_D000
_SRAM_BIT_BAND_START = 0x2200_0000


def platform_description(board: Board) -> str:
    chip = (firmware_dir() / board.renode.platform).read_text(encoding="utf-8")
    return "\n".join([chip, *_memories(board.memory), *_clocks(board), *_wiring(board), ""])


def _entry(head: str, *connections: str, **attributes: object) -> str:
    """A capitalised attribute sets one of the model's properties, and any other goes to its constructor."""
    lines = [*(f"{name}: {value}" for name, value in attributes.items()), *connections]
    return "\n    ".join([head, *lines])


def _memories(memory: MemoryLayout) -> list[str]:
    holes = [
        (memory.flash_bytes, stm32f4.FLASH_START),  # The flash also appears at address 0.
        (stm32f4.FLASH_START + memory.flash_bytes, stm32f4.CCM_START),
        (stm32f4.CCM_START + memory.ccm_bytes, _SYSTEM_MEMORY_START),
        (_SYSTEM_MEMORY_END, stm32f4.SRAM_START),
        (stm32f4.SRAM_START + memory.sram_bytes, _SRAM_BIT_BAND_START),
    ]
    ranges = "; ".join(f"sysbus <{start:#x}, {end - 1:#x}>" for start, end in holes)
    rams = {"sram": (stm32f4.SRAM_START, memory.sram_bytes), "ccm": (stm32f4.CCM_START, memory.ccm_bytes)}
    return [
        _entry(
            f"flash: Memory.MappedMemory @ {{ sysbus {stm32f4.FLASH_START:#x}; sysbus 0x0 }}",
            size=memory.image_bytes,
        ),
        _entry(
            f"store: Stm32F4.FlashStore @ sysbus {memory.settings_start:#x}",
            firstSector=memory.settings_sectors[0],
            sectorBytes=stm32f4.LARGE_SECTOR_BYTES,
        ),
        *(
            _entry(f"{name}: Memory.MappedMemory @ sysbus {start:#x}", size=size)
            for name, (start, size) in rams.items()
            if size
        ),
        _entry(f"unmapped: Stm32F4.Unmapped @ {{ {ranges} }}", rcc="rcc", nvic="nvic"),
        _entry("rcc:", **{name: name for name, (_, size) in rams.items() if size}),
    ]


def _clocks(board: Board) -> list[str]:
    clock = board.clock
    return [
        _entry("rcc:", coreHz=clock.core_hz, hseHz=clock.hse_hz, hseBypass=str(clock.hse_bypass).lower()),
        _entry("cpu:", PerformanceInMips=clock.core_mhz),
        _entry("nvic:", systickFrequency=clock.core_hz),
        _entry("dwt:", frequency=clock.core_hz),
    ]


def _wiring(board: Board) -> list[str]:
    def pin(role: str) -> str:
        assigned = board.pins[role]
        place = f"port: port{assigned.port}; number: {assigned.number}"
        return f"new Stm32F4.Pin {{ {place}; function: {assigned.alternate_function} }}"

    def wire(role: str, *inputs: str) -> str:
        return _entry(f"port{board.pins[role].port}:", f"{board.pins[role].number} -> {' | '.join(inputs)}")

    sensor_buses, display_bus = {"spi": f"spi{board.sensor_spi}", "adc": "adc1"}, f"spi{board.display_spi}"
    return [
        _entry("usart2:", hostBaud=BAUD, transmitPin=pin("SERIAL_TX"), receivePin=pin("SERIAL_RX")),
        _entry("timer2:", capturePin=pin("TACHOMETER")),
        _entry(
            "adc1:", channel=board.adc_channel, pin=pin("ANALOG_SENSOR"), supplyMillivolts=board.supply_mv
        ),
        _entry(
            f"{sensor_buses['spi']}:",
            clockPin=pin("SENSOR_CLOCK"),
            mosiPin=pin("SENSOR_MOSI"),
            misoPin=pin("SENSOR_MISO"),
        ),
        *(
            _entry(
                f"{sensor.label}: Stm32F4.{sensor.spec.renode_model} @ sysbus",
                rcc="rcc",
                bus=sensor_buses[sensor.spec.bus],
                nominalRateHz=sensor.spec.raw_rate_hz,
            )
            for sensor in Sensor
        ),
        wire("SENSOR_SELECT", *(f"{sensor.label}@0" for sensor in Sensor if sensor.spec.bus == "spi")),
        _entry(f"{display_bus}:", clockPin=pin("DISPLAY_CLOCK"), mosiPin=pin("DISPLAY_MOSI")),
        _entry("display: Stm32F4.Ssd1306 @ sysbus", bus=display_bus),
        *(wire(role, f"display@{number}") for number, role in enumerate(_DISPLAY_INPUTS)),
    ]
