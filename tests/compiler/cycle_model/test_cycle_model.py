"""The cycle model against counts worked out by hand from the manuals, and against Renode's instructions."""

import os
import shutil
from pathlib import Path

import pytest

from tests.compiler.built_graphs import Builder
from tests.compiler.oracle import probing_inputs
from tests.compiler.targets import AMPLE_RAM
from tinybearing_compiler.code_generation import generate_code
from tinybearing_compiler.cycle_model.processor import Processor
from tinybearing_compiler.cycle_model.program import RAM_START, build_program
from tinybearing_compiler.cycle_model.timing import Instruction, straight_line_cycles
from tinybearing_compiler.errors import JobError
from tinybearing_host.renode import start_renode


def assembly(body):
    return f".syntax unified\n.thumb\n.balign 16\n.global main\n.type main, %function\nmain:\n{body}\n"


def timing(body, *arguments, wait_states=5):
    processor = Processor(build_program({"main.S": assembly(body)}, ["main"]))
    return processor.measure("main", *arguments, flash_wait_states=wait_states).timing


@pytest.mark.parametrize(
    ("listing", "cycles"),
    [
        ("ldr r0, [r4]; ldr r1, [r4, #4]; ldrsb r2, [r5, r6]", [2, 1, 1]),
        ("ldr r0, [r4]; ldr r1, [r0]", [2, 2]),
        ("ldr r0, [r4], #4; ldr r1, [r5]", [2, 2]),
        ("str r0, [r4, #4]; strb r0, [r4, r5]; ldr r1, [r4]; str r0, [r4, r5]", [1, 2, 2, 1]),
        ("ldrd r0, r1, [r4]; ldm r4!, {r0, r1, r2}; push {r4, lr}", [3, 4, 3]),
        ("smlad r0, r1, r2, r0; smlal r0, r1, r2, r3; ldrhi r0, [r1]", [1, 1, 2]),
        ("vmul.f32 s0, s1, s2; vadd.f32 s3, s0, s0; vdiv.f32 s4, s5, s6", [1, 2, 14]),
    ],
)
def test_instructions_cost_what_the_manual_says(listing, cycles):
    assert straight_line_cycles(Instruction(*line.split(" ", 1)) for line in listing.split("; ")) == cycles


@pytest.mark.parametrize("wait_states", [0, 2, 5])
def test_a_cached_loop_pays_for_its_branches_and_one_fetch(wait_states):
    result = timing("1: subs r0, #1\nbne 1b\nbx lr", 100, wait_states=wait_states)
    assert (result.instructions, result.wait_cycles) == (201, wait_states)
    assert result.cycles == 201 + 2 * 99 + wait_states


def stalls_in_one_pass(loop, wait_states):
    three, two = (timing(loop, passes, wait_states=wait_states).wait_cycles for passes in (3, 2))
    return three - two


@pytest.mark.parametrize(
    ("lines", "wait_states", "stalls_a_pass"),
    [(60, 5, 0), (70, 5, 5 + 2 * 70), (70, 7, 7 + 4 * 70), (70, 3, 3), (70, 0, 0)],
)
def test_unrolling_past_the_cache_is_not_free(lines, wait_states, stalls_a_pass):
    loop = f"1: .rept {4 * lines}\nadd.w r1, r1, r2\n.endr\nsubs r0, #1\nbne 1b\nbx lr"
    assert stalls_in_one_pass(loop, wait_states) == stalls_a_pass


@pytest.mark.parametrize("wait_states", [2, 5])
@pytest.mark.parametrize(("lines", "misses_a_pass"), [(8, 0), (9, 9)])
def test_constants_past_the_data_cache_wait_on_every_pass(lines, misses_a_pass, wait_states):
    reads = "\n".join(f"ldr r2, [r1, #{16 * line}]" for line in range(lines))
    loop = f"adr r1, 2f\n1: {reads}\nsubs r0, #1\nbne 1b\nbx lr\n.balign 16\n2: .space 160"
    assert stalls_in_one_pass(loop, wait_states) == wait_states * misses_a_pass


def test_ram_counts_variables_and_stack():
    source = "char kept[1000]; void fill(int n) { volatile char own[400]; while (n--) kept[n] = own[n] = 1; }"
    cost = (
        Processor(build_program({"fill.c": source}, ["fill"])).measure("fill", 400, flash_wait_states=0).cost
    )
    assert 1400 <= cost.ram_bytes <= 1440


def test_a_write_past_a_buffer_faults():
    processor = Processor(build_program({"main.S": assembly("str r0, [r0, r1]\nbx lr")}, ["main"]))
    buffer = processor.allocate(40)
    processor.call("main", buffer, 36)
    with pytest.raises(JobError, match="faulted"):
        processor.call("main", buffer, 40)


def test_a_changed_header_is_compiled_afresh():
    for number in (1, 2):
        files = {"n.h": f"#define N {number}", "n.c": '#include "n.h"\nint n(void) { return N; }'}
        assert Processor(build_program(files, ["n"])).call("n") == number


def test_a_compiler_error_is_one_line():
    with pytest.raises(JobError, match=r"^[^\n]*missing[^\n]*undeclared"):
        build_program({"bad.c": "int bad(void) { return missing; }"}, ["bad"])


@pytest.mark.parametrize("engine", ["tuned", pytest.param("cmsis-nn", marks=pytest.mark.soak)])
def test_renode_counts_the_same_instructions(engine, tmp_path):
    graph = Builder(12, 12, 3).conv(8, (3, 3)).hard_swish().inverted_residual(8, 1).dense(5).graph()
    code, values = generate_code(graph, AMPLE_RAM, engine), probing_inputs(graph.input)[0].tobytes()
    files = code.files | {"main.S": assembly(f"bl {code.run_function}\n1: wfi\nb 1b")}
    elf = build_program(files, ["main"], code.backend.sources, code.backend.include_dirs)
    arena, stack_top = RAM_START + 1024, RAM_START + 128 * 1024
    processor = Processor(elf)
    processor.write(arena + code.input_offset, values)
    expected = processor.measure(code.run_function, arena, flash_wait_states=0).cost.instructions

    shutil.copyfile(elf, tmp_path / "program.elf")
    (tmp_path / "input.bin").write_bytes(values)
    with (
        Path(os.devnull).open("wb") as no_serial_port,
        start_renode(tmp_path, no_serial_port.fileno()) as renode,
    ):
        renode.run(
            "sysbus LoadELF @program.elf",
            f"sysbus LoadBinary @input.bin {arena + code.input_offset}",
            f"cpu PC {processor.address('main')}",
            f"cpu SP {stack_top}",
            f"cpu SetRegister 0 {arena}",
            'emulation RunFor "0.05"',
        )
        executed = int(renode.run("cpu ExecutedInstructions"), 0)
    assert executed == expected + len(["bl", "wfi"])
