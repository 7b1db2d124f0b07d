"""What is the same on every STM32F4, and so is not in a board's description."""

FLASH_START = 0x0800_0000
CCM_START = 0x1000_0000
SRAM_START = 0x2000_0000

# Sectors 0 to 4 are small, and together as long as one of the large sectors that follow them.
FIRST_LARGE_SECTOR = 5
LARGE_SECTOR_BYTES = 128 * 1024

# The firmware runs the buses at 42 and 84 MHz, which these core clocks divide to.
CORE_CLOCKS_MHZ = (84, 168)
HSE_RANGE_MHZ = range(4, 27)

# The ports whose clocks the firmware enables.
GPIO_PINS = tuple(f"P{port}{number}" for port in "ABCDE" for number in range(16))

_ADC_PINS = (*(f"PA{n}" for n in range(8)), "PB0", "PB1", *(f"PC{n}" for n in range(6)))

# Each function that the firmware can give a pin: the pins that have it, and its alternate function's number.
PIN_FUNCTIONS: dict[str, tuple[tuple[str, ...], int]] = {
    "input": (GPIO_PINS, 0),
    "output": (GPIO_PINS, 0),
    "TIM2_CH2": (("PA1", "PB3"), 1),
    "SPI1_SCK": (("PA5", "PB3"), 5),
    "SPI1_MISO": (("PA6", "PB4"), 5),
    "SPI1_MOSI": (("PA7", "PB5"), 5),
    "SPI2_SCK": (("PB10", "PB13"), 5),
    "SPI2_MISO": (("PB14", "PC2"), 5),
    "SPI2_MOSI": (("PB15", "PC3"), 5),
    "USART2_TX": (("PA2", "PD5"), 7),
    "USART2_RX": (("PA3", "PD6"), 7),
    **{f"ADC1_IN{channel}": ((pin,), 0) for channel, pin in enumerate(_ADC_PINS)},
}


def large_sector_offset(sector: int) -> int:
    """In bytes from the start of flash."""
    return (sector - FIRST_LARGE_SECTOR + 1) * LARGE_SECTOR_BYTES
