"""Runs functions of a bare ELF file on Unicorn's Cortex-M4."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import unicorn
from elftools.elf.elffile import ELFFile
from unicorn import arm_const

from tinybearing_compiler.cycle_model.cost import BLOCK_ADDRESS_STEP, Cost, Timing, price
from tinybearing_compiler.cycle_model.program import FLASH_START, RAM_START
from tinybearing_compiler.errors import JobError

# Of flash and of RAM: far more than a chip has, so that code which does not fit can still be measured.
_MEMORY_BYTES = 64 << 20
_STACK_BYTES = 256 << 10
_STACK_TOP = RAM_START + _MEMORY_BYTES
# Fills the stack before a run, so that its deepest use shows; and new buffers, so that none starts at zero.
_PAINT = b"\xa7"
_PAGE_BYTES = 4096
_RETURN_ADDRESS = FLASH_START + _MEMORY_BYTES - 16


@dataclass(frozen=True)
class Symbol:
    address: int
    size_bytes: int


@dataclass(frozen=True)
class Measurement:
    """`sections` has the time before the first marker was entered, then the time from each to the next."""

    cost: Cost
    sections: tuple[Timing, ...]

    @property
    def timing(self) -> Timing:
        return sum(self.sections, Timing())


class Processor:
    """A loaded program. Its variables keep their values from call to call.

    Wherever an address or an argument is taken, the name of a symbol stands for its address.
    """

    def __init__(self, elf: Path) -> None:
        self._emulator: Any = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
        self._emulator.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M4)
        self._emulator.mem_map(FLASH_START, _MEMORY_BYTES, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        self._emulator.mem_map(RAM_START, _MEMORY_BYTES, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        with elf.open("rb") as stream:
            program = ELFFile(stream)
            segments = list(program.iter_segments("PT_LOAD"))
            for segment in segments:
                self._emulator.mem_write(segment["p_vaddr"], segment.data())
            sizes = {section.name: section["sh_size"] for section in program.iter_sections()}
            symbol_table: Any = program.get_section_by_name(".symtab")
            self.symbols = {
                symbol.name: Symbol(symbol["st_value"], symbol["st_size"])
                for symbol in symbol_table.iter_symbols()
            }
        self._next_buffer = _STACK_TOP + _PAGE_BYTES
        self.flash_bytes: int = sizes[".text"] + sizes.get(".data", 0)
        self.variable_bytes: int = sizes.get(".data", 0) + sizes.get(".bss", 0)

    def allocate(self, size_bytes: int) -> int:
        """A word-aligned buffer at the very end of a memory of its own, so that any overrun faults."""
        pages_bytes = size_bytes + -size_bytes % _PAGE_BYTES
        self._emulator.mem_map(self._next_buffer, pages_bytes, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        self.write(self._next_buffer, _PAINT * pages_bytes)
        end = self._next_buffer + pages_bytes
        self._next_buffer = end + _PAGE_BYTES
        return (end - size_bytes) & ~3

    def address(self, place: int | str) -> int:
        return self.symbols[place].address if isinstance(place, str) else place

    def write(self, place: int | str, data: bytes) -> None:
        self._emulator.mem_write(self.address(place), data)

    def read(self, place: int | str, size_bytes: int) -> bytes:
        return bytes(self._emulator.mem_read(self.address(place), size_bytes))

    def call(self, function: str, *arguments: int | str) -> int:
        """Runs a function of up to four arguments at the emulator's full speed, and gives its `int32_t`."""
        for index, argument in enumerate(arguments):
            self._emulator.reg_write(arm_const.UC_ARM_REG_R0 + index, self.address(argument) & 0xFFFF_FFFF)
        self._emulator.reg_write(arm_const.UC_ARM_REG_SP, _STACK_TOP)
        self._emulator.reg_write(arm_const.UC_ARM_REG_LR, _RETURN_ADDRESS | 1)
        try:
            self._emulator.emu_start(self.address(function) | 1, _RETURN_ADDRESS)
        except unicorn.UcError as error:
            place = self._emulator.reg_read(arm_const.UC_ARM_REG_PC)
            raise JobError(
                f"{function} faulted near {place:#x} on the emulated Cortex-M4: {error}"
            ) from error
        returned = self._emulator.reg_read(arm_const.UC_ARM_REG_R0)
        return int.from_bytes(returned.to_bytes(4, "little"), "little", signed=True)

    def measure(
        self, function: str, *arguments: int | str, markers: Sequence[str] = (), flash_wait_states: int
    ) -> Measurement:
        """Runs a function and prices it. Each entry to a function in `markers` starts a section.

        Every section starts with empty flash caches.
        """
        marker_addresses = {self.address(marker) & ~1 for marker in markers}
        sections: list[Timing] = []
        blocks, flash_reads = array("q"), array("q")

        def end_section() -> None:
            sections.append(price(blocks, flash_reads, self.read, flash_wait_states))
            del blocks[:], flash_reads[:]

        def on_block(_emulator: Any, address: int, size_bytes: int, _data: Any) -> None:
            if address in marker_addresses:
                end_section()
            blocks.append(address * BLOCK_ADDRESS_STEP + size_bytes)

        def on_read(_emulator: Any, _access: int, address: int, _size: int, _value: int, _data: Any) -> None:
            flash_reads.append(address)

        self.write(_STACK_TOP - _STACK_BYTES, _PAINT * _STACK_BYTES)
        hooks = [
            self._emulator.hook_add(unicorn.UC_HOOK_BLOCK, on_block),
            self._emulator.hook_add(
                unicorn.UC_HOOK_MEM_READ, on_read, begin=FLASH_START, end=_RETURN_ADDRESS
            ),
        ]
        # Code that was translated before the hooks existed would not call them.
        self._emulator.ctl_flush_tb()
        try:
            self.call(function, *arguments)
        finally:
            for hook in hooks:
                self._emulator.hook_del(hook)
            self._emulator.ctl_flush_tb()
        end_section()

        stack_bytes = len(self.read(_STACK_TOP - _STACK_BYTES, _STACK_BYTES).lstrip(_PAINT))
        total = sum(sections, Timing())
        cost = Cost(total.cycles, total.instructions, self.flash_bytes, self.variable_bytes + stack_bytes)
        return Measurement(cost, tuple(sections))
