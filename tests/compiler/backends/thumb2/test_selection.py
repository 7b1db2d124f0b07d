"""The tuned engine on shapes that take its special paths: bands, fusion and tight budgets."""

from dataclasses import replace

import pytest
import unicorn
from unicorn import arm_const

from tests.compiler.built_graphs import Builder
from tests.compiler.oracle import probing_inputs
from tests.compiler.targets import AMPLE_RAM
from tinybearing_compiler.backends.thumb2.candidate import KERNEL_GENERATORS
from tinybearing_compiler.code_generation import describe, generate_code
from tinybearing_compiler.emulation import EmulatedNetwork
from tinybearing_compiler.errors import InputError
from tinybearing_compiler.operators import AveragePool, MaxPool
from tinybearing_compiler.tflite_micro import planned_bytes

NETWORKS = {
    "separable": Builder(48, 48, 3).conv(8, (3, 3), 2).depthwise().conv(32).depthwise(stride=2).conv(16),
    "inverted residuals": Builder(24, 24, 8).inverted_residual(16, 2).inverted_residual(16, 1),
    "one row": Builder(1, 1500, 4).conv(24).depthwise((1, 9), 2).conv(5),
    "two channels": Builder(90, 90, 2).depthwise((5, 5)).depthwise(stride=2),
}
LAYERS = {
    "one output": Builder(1001).dense(1),
    "three outputs": Builder(64).dense(3),
    "wide dense": Builder(128).dense(100),
    "one filter": Builder(9, 9, 16).conv(1, (3, 3)),
    "deep patch": Builder(2, 2, 256).conv(6, (3, 3)),
    "odd sizes": Builder(7, 5, 3).conv(7, (2, 3), 2, relu=False),
    "pointwise": Builder(5, 5, 64).conv(16),
    "kernel over the image": Builder(3, 3, 10).depthwise((7, 7)),
    "padded maximum": Builder(7, 7, 6).pool(MaxPool, (3, 3), 2),
    "padded average": Builder(4, 4, 3).pool(AveragePool, (5, 5), 1),
    "average of two": Builder(1, 32, 8).pool(AveragePool, (1, 2), 2),
    "average of many": Builder(20, 20, 4).pool(AveragePool, (20, 20), 20),
}


def compiled(graph, *options, flash_bytes=AMPLE_RAM.flash_bytes):
    """Every layer is checked against the reference."""
    result = EmulatedNetwork(generate_code(graph, replace(AMPLE_RAM, flash_bytes=flash_bytes), *options))
    for values in probing_inputs(graph.input):
        assert result.first_wrong_group(values) is None
    return result


def cost(network):
    return network.profile(probing_inputs(network.code.graph.input)[0]).cost


@pytest.mark.parametrize("name", NETWORKS)
def test_depthwise_networks_need_well_under_tflite_micros_tensors(name):
    graph = NETWORKS[name].graph()
    assert cost(compiled(graph)).ram_bytes <= 0.6 * planned_bytes(graph)


@pytest.mark.parametrize("name", LAYERS)
def test_no_layer_takes_more_cycles_than_cmsis_nn(name):
    graph = LAYERS[name].graph()
    assert cost(compiled(graph)).cycles < cost(compiled(graph, "cmsis-nn")).cycles


def test_tables_fuse_and_the_widest_tensor_is_fused_away():
    graph = Builder(32, 32, 4).conv(32).depthwise(stride=2).conv(4).hard_swish().graph()
    kernels = compiled(graph).code.kernels
    assert [describe(each.group).split()[0] for each in kernels] == ["Conv+Depthwise", "Conv+HardSwish"]


def test_a_table_does_not_fuse_into_a_layer_that_has_another_reader():
    builder = Builder(4, 4, 8).conv(8, relu=False)
    shared = builder.last
    assert len(compiled(builder.hard_swish().add(shared).graph()).code.kernels) == 3


def test_flash_is_given_up_as_far_as_the_budget_demands():
    graph = NETWORKS["inverted residuals"].graph()
    fast, small = compiled(graph), compiled(graph, "tuned", "size")
    budget_bytes = (fast.flash_bytes + small.flash_bytes) // 2
    between = compiled(graph, flash_bytes=budget_bytes)
    assert small.flash_bytes < between.flash_bytes <= budget_bytes
    assert cost(fast).cycles < cost(between).cycles < cost(small).cycles


@pytest.mark.parametrize("builder", [*NETWORKS.values(), Builder(300).dense(200).dense(200).dense(10)])
def test_what_fits_with_cmsis_nn_still_fits(builder):
    library = EmulatedNetwork(generate_code(builder.graph(), AMPLE_RAM, "cmsis-nn"))
    tuned = compiled(builder.graph(), flash_bytes=library.flash_bytes)
    assert tuned.flash_bytes <= library.flash_bytes
    assert tuned.code.arena_bytes <= library.code.arena_bytes + 2048


def test_an_interrupt_may_use_the_stack_at_any_instruction():
    graph = Builder(8, 8, 100).conv(100).hard_swish().graph()
    network = EmulatedNetwork(generate_code(graph, AMPLE_RAM))
    stack_pointers = set()

    def interrupt(emulator, *_):
        top = emulator.reg_read(arm_const.UC_ARM_REG_SP)
        stack_pointers.add(top)
        emulator.mem_write(top - 1024, b"\x55" * 1024)

    network._processor._emulator.hook_add(unicorn.UC_HOOK_CODE, interrupt)
    assert network.first_wrong_group(probing_inputs(graph.input)[0]) is None
    assert len(stack_pointers) > 5, "this layer should walk its im2col buffer with the stack pointer"


def test_a_changed_weight_is_found_at_its_layer():
    graph = Builder(6, 6, 4).conv(8).conv(8).conv(8).graph()
    network = compiled(graph)
    graph.layers[1].weights[0] //= 2
    assert network.first_wrong_group(probing_inputs(graph.input)[0]).layers == (graph.layers[1],)


def test_refusals_name_the_layer_and_the_bytes_over():
    graph = Builder(40, 40, 4).conv(4).conv(64).conv(100).graph()
    with pytest.raises(InputError, match=r"7,344 bytes of flash .* 344 more .* 'layer2'"):
        generate_code(graph, replace(AMPLE_RAM, flash_bytes=7000))
    arena_bytes = generate_code(graph, AMPLE_RAM).arena_bytes
    with pytest.raises(InputError, match=r"of RAM, 1 more .* 'layer2'"):
        generate_code(graph, replace(AMPLE_RAM, ram_bytes=arena_bytes - 1))


def test_kernels_are_chosen_for_the_targets_wait_states():
    """Slow flash makes a copy of the weights in RAM pay, and flash with no wait states makes it a waste."""
    graph = Builder(12, 12, 16).conv(16).hard_swish().graph()
    codes = {states: generate_code(graph, replace(AMPLE_RAM, flash_wait_states=states)) for states in (0, 5)}
    assert codes[0].arena_bytes < codes[5].arena_bytes
    for own, other in (codes.values(), reversed(codes.values())):
        misplaced = replace(other, target=own.target)
        assert cost(EmulatedNetwork(own)).cycles < cost(EmulatedNetwork(misplaced)).cycles


def test_an_operator_with_no_kernel_is_refused_by_name(monkeypatch):
    monkeypatch.delitem(KERNEL_GENERATORS, MaxPool)
    with pytest.raises(InputError, match=r"layer 'layer0' \(MaxPool\): no kernel"):
        generate_code(LAYERS["padded maximum"].graph(), AMPLE_RAM)
