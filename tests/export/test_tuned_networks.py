"""The tuned engine on shapes that take its special paths: bands, fusion, folding and tight budgets."""

import pytest
import unicorn
from unicorn import arm_const

from tests.export.built_graphs import Builder
from tests.export.oracle import probing_inputs
from tinybearing_compiler.backends import network_sources
from tinybearing_compiler.backends.compiled import CompiledNetwork
from tinybearing_compiler.backends.fit import check_ram
from tinybearing_compiler.backends.network import describe
from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph import AveragePool, MaxPool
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


def compiled(graph, *options):
    """Every step is checked against the reference."""
    result = CompiledNetwork(network_sources(graph, *options))
    for values in probing_inputs(graph.input):
        assert result.first_wrong_step(values) is None
    return result


def cost(network):
    return network.measure(probing_inputs(network.network.graph.input)[0]).cost


@pytest.mark.parametrize("name", NETWORKS)
def test_depthwise_networks_need_well_under_tflite_micros_tensors(name):
    graph = NETWORKS[name].graph()
    assert cost(compiled(graph)).ram_bytes <= 0.6 * planned_bytes(graph)


@pytest.mark.parametrize("name", LAYERS)
def test_no_layer_takes_more_cycles_than_cmsis_nn(name):
    graph = LAYERS[name].graph()
    assert cost(compiled(graph)).cycles < cost(compiled(graph, "cmsis-nn")).cycles


def test_tables_fold_and_the_widest_tensor_is_fused_away():
    graph = Builder(32, 32, 4).conv(32).depthwise(stride=2).conv(4).hard_swish().graph()
    steps = compiled(graph).network.steps
    assert [describe(step.work).split()[0] for step in steps] == ["Conv+Depthwise", "Conv+HardSwish"]


def test_a_table_does_not_fold_into_a_layer_that_has_another_reader():
    builder = Builder(4, 4, 8).conv(8, relu=False)
    shared = builder.last
    assert len(compiled(builder.hard_swish().add(shared).graph()).network.steps) == 3


def test_flash_is_given_up_as_far_as_the_budget_demands():
    graph = NETWORKS["inverted residuals"].graph()
    fast, small = compiled(graph), compiled(graph, "tuned", "size")
    budget_bytes = (fast.flash_bytes + small.flash_bytes) // 2
    between = compiled(graph, "tuned", "speed", budget_bytes)
    assert small.flash_bytes < between.flash_bytes <= budget_bytes
    assert cost(fast).cycles < cost(between).cycles < cost(small).cycles


@pytest.mark.parametrize("builder", [*NETWORKS.values(), Builder(300).dense(200).dense(200).dense(10)])
def test_what_fits_with_cmsis_nn_still_fits(builder):
    library = CompiledNetwork(network_sources(builder.graph(), "cmsis-nn"))
    tuned = compiled(builder.graph(), "tuned", "speed", library.flash_bytes)
    assert tuned.flash_bytes <= library.flash_bytes
    assert tuned.network.arena_bytes <= library.network.arena_bytes + 2048


def test_an_interrupt_may_use_the_stack_at_any_instruction():
    graph = Builder(8, 8, 100).conv(100).hard_swish().graph()
    network = CompiledNetwork(network_sources(graph))
    stack_pointers = set()

    def interrupt(emulator, *_):
        top = emulator.reg_read(arm_const.UC_ARM_REG_SP)
        stack_pointers.add(top)
        emulator.mem_write(top - 1024, b"\x55" * 1024)

    network._processor._emulator.hook_add(unicorn.UC_HOOK_CODE, interrupt)
    assert network.first_wrong_step(probing_inputs(graph.input)[0]) is None
    assert len(stack_pointers) > 5, "this layer should walk its tile with the stack pointer"


def test_a_changed_weight_is_found_at_its_layer():
    graph = Builder(6, 6, 4).conv(8).conv(8).conv(8).graph()
    network = compiled(graph)
    graph.layers[1].weights[0] //= 2
    assert network.first_wrong_step(probing_inputs(graph.input)[0]).layers == (graph.layers[1],)


def test_refusals_name_the_layer_and_the_bytes_over():
    graph = Builder(40, 40, 4).conv(4).conv(64).conv(100).graph()
    with pytest.raises(InputError, match=r"7,344 bytes of flash .* 344 more .* 'layer2'"):
        network_sources(graph, flash_budget_bytes=7000)
    network = network_sources(graph)
    with pytest.raises(InputError, match=r"of RAM, 1 more .* 'layer2'"):
        check_ram(network, network.arena_bytes - 1)
