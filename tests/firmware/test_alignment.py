"""The chip faults when LDRD, LDM, VLDR or their kin meet an unaligned address. Neither emulator does."""

import capstone
import pytest
import unicorn
from unicorn import arm_const

from tinybearing.model import load_model, shipped_models
from tinybearing.recordings import recording_from_array, windows
from tinybearing.simulator import EXAMPLE_MACHINE, simulate
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_compiler.code_generation import generate_code
from tinybearing_compiler.cycle_model.processor import Processor
from tinybearing_compiler.cycle_model.program import build_program
from tinybearing_compiler.cycle_model.timing import Instruction
from tinybearing_export.bench.pipeline import CompiledPipeline
from tinybearing_export.memory_budget import network_target

STRICT_KINDS = ("pair", "multiple", "float_transfer")


def strict_accesses(processor):
    """The address and base register of each. Their offsets are whole words, and the stack is always aligned.

    Every halfword is tried, since one that starts no instruction never runs.
    """
    decoder = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)
    for symbol in processor.symbols.values():
        is_thumb_function = symbol.address & 1
        for address in range(
            symbol.address - 1, symbol.address - 1 + symbol.size_bytes * is_thumb_function, 2
        ):
            for _, _, mnemonic, operands in decoder.disasm_lite(processor.read(address, 4), address, 1):
                instruction = Instruction(mnemonic, operands)
                if instruction.kind in STRICT_KINDS and not operands.startswith("{"):
                    base = (instruction.address_registers or instruction.registers)[0]
                    if base not in ("sp", "pc"):
                        yield address, getattr(arm_const, f"UC_ARM_REG_{base.upper()}")


def watch_alignment(processor):
    """Gives two sets that fill as it runs: the strict instructions that ran, and those that would fault."""
    ran, faulted = set(), set()

    def check(emulator, address, _size, register):
        (faulted if emulator.reg_read(register) % 4 else ran).add(address)

    for address, register in set(strict_accesses(processor)):
        processor._emulator.hook_add(unicorn.UC_HOOK_CODE, check, register, address, address)
    return ran, faulted


def test_a_careless_cast_is_caught():
    source = "long long first(const char *bytes) { return *(const long long *)(bytes + 2); }"
    processor = Processor(build_program({"first.c": source}, ["first"]))
    _, faulted = watch_alignment(processor)
    processor.call("first", processor.allocate(16))
    assert faulted


@pytest.mark.parametrize("name", shipped_models())
def test_judging_a_window_would_not_fault_on_the_chip(name):
    model = load_model(name)
    chip = CompiledPipeline(model, generate_code(model.graph, network_target(model)))
    ran, faulted = watch_alignment(chip._processor)
    signal = recording_from_array(simulate("outer"), SAMPLE_RATE_HZ, "g")
    chip.judge(next(windows(signal, model.view)), EXAMPLE_MACHINE)
    assert ran and not faulted
