"""The .tflite file as C++ arrays, for an application that runs TFLite Micro itself."""

import numpy as np

from tinybearing_compiler import c_text
from tinybearing_compiler.graph import (
    AveragePool,
    Conv,
    Depthwise,
    FullyConnected,
    Graph,
    Layer,
    Tensor,
    Weighted,
)
from tinybearing_compiler.graph.operators.reduce import Reduction
from tinybearing_compiler.graph.rewrites import for_tflite
from tinybearing_compiler.graph.tflite_writer import BUFFER_ALIGNMENT_BYTES, tflite_operations

HEADER = "model_data.h"
ARENA_ALIGNMENT_BYTES = 16

# The interpreter's own records, sized for 64-bit pointers, and so larger than a Cortex-M needs.
INTERPRETER_BYTES = 2048
BYTES_PER_LAYER = 384
BYTES_PER_INPUT = 64
BYTES_PER_CHANNEL = 8  # a multiplier and a shift


def operators(graph: Graph) -> list[str]:
    return sorted({operation.code for operation in tflite_operations(graph)})


def files(graph: Graph, tflite: bytes) -> dict[str, str]:
    codes = operators(graph)
    registrations = " &&\n           ".join(f"resolver.{_resolver_method(code)}() == 0" for code in codes)
    header = c_text.header(
        HEADER,
        c_text.comment(f"Operators: {', '.join(codes)}"),
        c_text.define("MODEL_OPERATOR_COUNT", len(codes)),
        "",
        c_text.comment(f"An estimate on the safe side. Align the arena to {ARENA_ALIGNMENT_BYTES} bytes."),
        c_text.define("MODEL_ARENA_BYTES", arena_bytes(graph)),
        "",
        "#ifdef __cplusplus",
        'extern "C" {',
        "#endif",
        "extern const unsigned char model_data[];",
        "extern const unsigned int model_data_len;",
        "#ifdef __cplusplus",
        "}",
        "",
        c_text.comment(
            "Give it a tflite::MicroMutableOpResolver<MODEL_OPERATOR_COUNT>. True if all were added."
        ),
        "template <typename Resolver> bool model_add_operators(Resolver &resolver) {",
        f"    return {registrations};",
        "}",
        "#endif",
    )
    content = c_text.initializer(np.frombuffer(tflite, np.uint8), "0x{:02x}".format)
    source = c_text.source(
        HEADER,
        f"alignas({BUFFER_ALIGNMENT_BYTES}) const unsigned char model_data[] = {content};",
        f"const unsigned int model_data_len = {len(tflite)};",
    )
    return {HEADER: header, "model_data.cc": source}


def _resolver_method(code: str) -> str:
    return "Add" + code.title().replace("_", "").replace("Padv2", "PadV2")


def arena_bytes(graph: Graph) -> int:
    """The tensors as TFLite Micro's greedy planner lays them out, the largest scratch, and its records."""
    graph = for_tflite(graph)
    records = INTERPRETER_BYTES + sum(map(_record_bytes, graph.layers))
    return _aligned(planned_bytes(graph) + max(map(_scratch_bytes, graph.layers)) + records)


def _record_bytes(layer: Layer) -> int:
    one_scale = isinstance(layer, FullyConnected) and layer.weight_scales.size == 1
    channels = layer.channels if isinstance(layer, Weighted) and not one_scale else 0
    return BYTES_PER_LAYER + BYTES_PER_INPUT * len(layer.inputs) + BYTES_PER_CHANNEL * channels


def _scratch_bytes(layer: Layer) -> int:
    """CMSIS-NN's 16-bit columns, or the 32-bit sums of its kernels and the reference ones."""
    if isinstance(layer, Conv):
        return _aligned(4 * layer.weights[0].size)
    if isinstance(layer, Depthwise):
        return 2 * layer.weights.size
    if isinstance(layer, Reduction):
        return 4 * layer.output.size
    return 4 * layer.output.shape[-1] if isinstance(layer, AveragePool | FullyConnected) else 0


def planned_bytes(graph: Graph) -> int:
    """Largest first, and the later of two equals, each at the lowest offset that is free for its life."""
    lives: dict[Tensor, tuple[int, int]] = {graph.input: (0, 0)}
    for step, layer in enumerate(graph.layers):
        lives |= {tensor: (lives[tensor][0], step) for tensor in layer.inputs if tensor.data is None}
        lives[layer.output] = (step, step)
    placed: list[tuple[int, int, Tensor]] = []
    for tensor in sorted(lives, key=lambda tensor: (_aligned(tensor.size), lives[tensor][0]), reverse=True):
        (born, last_read), offset = lives[tensor], 0
        for start, end, other in sorted(placed, key=lambda entry: entry[0]):
            if lives[other][0] <= last_read and born <= lives[other][1] and start < offset + tensor.size:
                offset = max(offset, end)
        placed.append((offset, offset + _aligned(tensor.size), tensor))
    return max(end for _, end, _ in placed)


def _aligned(size_bytes: int) -> int:
    return -(-size_bytes // ARENA_ALIGNMENT_BYTES) * ARENA_ALIGNMENT_BYTES
