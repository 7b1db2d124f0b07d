"""The .tflite file as C++ arrays, for an application that runs TFLite Micro itself."""

import numpy as np

from tinybearing_compiler import c_text
from tinybearing_compiler.code_generation import DEFAULT_PREFIX, require_identifier
from tinybearing_compiler.graph import Graph, Layer, Tensor
from tinybearing_compiler.operators import FullyConnected
from tinybearing_compiler.operators.weighted import Weighted
from tinybearing_compiler.tflite_writer import BUFFER_ALIGNMENT_BYTES, tflite_operations

# TFLite Micro aligns every buffer in its arena to this.
ARENA_ALIGNMENT_BYTES = 16

# The interpreter's own records in the arena. These are chosen round figures with which the tests run the
# 64-bit interpreter, whose pointers make its records larger than a Cortex-M's.
INTERPRETER_BYTES = 2048
BYTES_PER_LAYER = 384
BYTES_PER_INPUT = 64
BYTES_PER_CHANNEL = 8  # a multiplier and a shift


def operators(graph: Graph) -> list[str]:
    return sorted({operation.code for operation in tflite_operations(graph)})


def files(graph: Graph, tflite: bytes, prefix: str = DEFAULT_PREFIX) -> dict[str, str]:
    """Names start with `model` for the default prefix, and with `PREFIX_model` for any other."""
    require_identifier(prefix)
    name = "model" if prefix == DEFAULT_PREFIX else f"{prefix}_model"
    header_file, macro = f"{name}_data.h", name.upper()
    codes = operators(graph)
    registrations = " &&\n           ".join(f"resolver.{_resolver_method(code)}() == 0" for code in codes)
    header = c_text.header(
        header_file,
        c_text.comment(f"Operators: {', '.join(codes)}"),
        c_text.define(f"{macro}_OPERATOR_COUNT", len(codes)),
        "",
        c_text.comment(f"An estimate on the safe side. Align the arena to {ARENA_ALIGNMENT_BYTES} bytes."),
        c_text.define(f"{macro}_ARENA_BYTES", arena_bytes(graph)),
        "",
        "#ifdef __cplusplus",
        'extern "C" {',
        "#endif",
        f"extern const unsigned char {name}_data[];",
        f"extern const unsigned int {name}_data_len;",
        "#ifdef __cplusplus",
        "}",
        "",
        c_text.comment(
            f"Give it a tflite::MicroMutableOpResolver<{macro}_OPERATOR_COUNT>. True if all were added."
        ),
        f"template <typename Resolver> bool {name}_add_operators(Resolver &resolver) {{",
        f"    return {registrations};",
        "}",
        "#endif",
    )
    content = c_text.initializer(np.frombuffer(tflite, np.uint8), "0x{:02x}".format)
    source = c_text.source(
        header_file,
        f"alignas({BUFFER_ALIGNMENT_BYTES}) const unsigned char {name}_data[] = {content};",
        f"const unsigned int {name}_data_len = {len(tflite)};",
    )
    return {header_file: header, f"{name}_data.cc": source}


def _resolver_method(code: str) -> str:
    return "Add" + code.title().replace("_", "").replace("Padv2", "PadV2")


def arena_bytes(graph: Graph) -> int:
    """The tensors as TFLite Micro's greedy planner lays them out, the largest scratch, and its records."""
    graph = graph.for_tflite_micro()
    records = INTERPRETER_BYTES + sum(map(_record_bytes, graph.layers))
    scratch_bytes = max(layer.tflite_micro_scratch_bytes for layer in graph.layers)
    return _aligned(planned_bytes(graph) + scratch_bytes + records)


def _record_bytes(layer: Layer) -> int:
    one_scale = isinstance(layer, FullyConnected) and layer.weight_scales.size == 1
    channels = layer.channels if isinstance(layer, Weighted) and not one_scale else 0
    return BYTES_PER_LAYER + BYTES_PER_INPUT * len(layer.inputs) + BYTES_PER_CHANNEL * channels


def planned_bytes(graph: Graph) -> int:
    """The arena's tensors as TFLite Micro's greedy planner places them.

    It takes the largest first, and the later of two equals, each at the lowest offset that is free for its
    lifetime.
    """
    lifetimes: dict[Tensor, tuple[int, int]] = {graph.input: (0, 0)}
    for index, layer in enumerate(graph.layers):
        lifetimes |= {tensor: (lifetimes[tensor][0], index) for tensor in layer.inputs if tensor.data is None}
        lifetimes[layer.output] = (index, index)
    placed: list[tuple[int, int, Tensor]] = []
    for tensor in sorted(
        lifetimes, key=lambda tensor: (_aligned(tensor.size), lifetimes[tensor][0]), reverse=True
    ):
        (written, last_read), offset = lifetimes[tensor], 0
        for start, end, other in sorted(placed, key=lambda entry: entry[0]):
            if (
                lifetimes[other][0] <= last_read
                and written <= lifetimes[other][1]
                and start < offset + tensor.size
            ):
                offset = max(offset, end)
        placed.append((offset, offset + _aligned(tensor.size), tensor))
    return max(end for _, end, _ in placed)


def _aligned(size_bytes: int) -> int:
    return -(-size_bytes // ARENA_ALIGNMENT_BYTES) * ARENA_ALIGNMENT_BYTES
