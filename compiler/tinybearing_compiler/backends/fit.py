"""Refuses a network that the chip cannot hold, and names the layer to blame."""

from collections.abc import Sequence

from tinybearing_compiler.backends.network import Network
from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph import Graph, Layer


def check_constants(graph: Graph, flash_bytes: int) -> None:
    """Needs no generated code, so a model far too large is refused at once."""
    sizes = [layer.constant_bytes for layer in graph.layers]
    _check("flash for its weights alone", sum(sizes), flash_bytes, graph.layers, sizes)


def check_ram(network: Network, ram_bytes: int) -> None:
    _check("RAM", network.arena_bytes, ram_bytes, _first_layers(network), network.plan.step_bytes)


def check_flash(network: Network, needed_bytes: int, step_bytes: Sequence[int], flash_bytes: int) -> None:
    _check("flash", needed_bytes, flash_bytes, _first_layers(network), step_bytes)


def _first_layers(network: Network) -> list[Layer]:
    return [step.work.layers[0] for step in network.steps]


def _check(memory: str, needed: int, available: int, layers: Sequence[Layer], shares: Sequence[int]) -> None:
    if needed <= available:
        return
    message = f"the model needs {needed:,} bytes of {memory}, {needed - available:,} more than is free"
    if layers:
        layer, share = max(zip(layers, shares, strict=True), key=lambda pair: pair[1])
        message += f"; layer {layer.name!r} ({layer.kind}) takes the most, {share:,}"
    raise InputError(message)
