"""Holds the lowered graph to ONNX Runtime, one quantised tensor at a time.

The ONNX model is cut at each such tensor, and each part is fed our own tensors. Rounding then cannot pile up
from layer to layer, so the tolerance can be tight, and a difference names its layer.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

from tinybearing_compiler.errors import InputError, JobError
from tinybearing_compiler.graph import Graph, Tensor, reference
from tinybearing_compiler.graph.onnx_values import OnnxTensor
from tinybearing_compiler.graph.tensor import Int8Array, saturate
from tinybearing_compiler.importers.onnx import read_onnx
from tinybearing_compiler.operators import Mean, Requantize, Reshape

# The largest mean difference in a tensor, in quantisation steps. ONNX Runtime rescales in floating point, so
# it rounds differently. A chosen round figure.
TOLERANCE_STEPS = 2.0
# The standard deviation of each random input: chosen figures, from quiet to saturating.
INPUT_DEVIATIONS_STEPS = (8, 24, 64, 128)
# ONNX Runtime's severity level at which it prints nothing that it also raises.
LOG_FATAL_ERRORS_ONLY = 4


@dataclass(frozen=True)
class OnnxAgreement:
    """Differences from ONNX Runtime in quantisation steps: the worst tensor's mean, and the largest."""

    tensors: int
    mean_steps: float
    largest_steps: float
    tolerance_steps: float = TOLERANCE_STEPS


def check_against_onnx_runtime(content: bytes) -> OnnxAgreement:
    lowered = read_onnx(content)
    model = onnx.ModelProto.FromString(content)
    written = {name for node in model.graph.node for name in node.output}
    output = model.graph.output[0].name
    compared = {
        name: value
        for name, value in lowered.values.items()
        if name in written and (value.integer_offset is not None or name == output)
    }
    fed = {f"{name}/ours": value for name, value in compared.items() if name != output}
    _cut_at(model, compared, fed)
    fed[lowered.input_name] = lowered.values[lowered.input_name]

    step_sizes = _step_sizes(
        lowered.unsimplified, {value.tensor for value in (*compared.values(), *fed.values())}
    )
    differences: dict[str, list[NDArray[np.float64]]] = {name: [] for name in compared}
    runs = [reference.run_all(lowered.unsimplified, values) for values in _sample_inputs(lowered.graph)]
    feeds = [{name: _as_onnx(value, ours) for name, value in fed.items()} for ours in runs]
    for ours, theirs in zip(runs, _run(model, list(compared), feeds), strict=True):
        for (name, value), expected in zip(compared.items(), theirs, strict=True):
            step = step_sizes[value.tensor] / (1 if value.integer_offset is None else value.tensor.scale)
            differences[name].append(np.abs(_as_onnx(value, ours).astype(np.float64) - expected) / step)

    means = {name: float(np.mean(each)) for name, each in differences.items()}
    for name, mean in means.items():
        if not mean <= TOLERANCE_STEPS:
            raise JobError(
                f"layer {compared[name].tensor.name!r} differs from ONNX Runtime by {mean:.1f} steps "
                f"on average, and the tolerance is {TOLERANCE_STEPS:g}: quantise every operator before it"
            )
    largest = max(float(np.max(each)) for each in differences.values())
    return OnnxAgreement(len(compared), round(max(means.values()), 3), round(largest, 3))


def _step_sizes(graph: Graph, in_onnx: set[Tensor]) -> dict[Tensor, float]:
    """Each tensor's scale, or the coarser scale of its source where ONNX holds that source in float.

    `in_onnx` holds the tensors that the model quantises itself.
    """
    step_sizes = {graph.input: graph.input.scale}
    for layer in graph.layers:
        inherits = isinstance(layer, Requantize | Mean | Reshape) and layer.input not in in_onnx
        step_sizes[layer.output] = max(layer.output.scale, step_sizes[layer.input] if inherits else 0)
    return step_sizes


def _sample_inputs(graph: Graph) -> list[Int8Array]:
    random = np.random.default_rng(0)
    centre, shape = graph.input.zero_point, graph.input.shape
    return [
        saturate(np.rint(random.normal(centre, deviation, shape))) for deviation in INPUT_DEVIATIONS_STEPS
    ]


def _cut_at(model: onnx.ModelProto, compared: dict[str, OnnxTensor], fed: dict[str, OnnxTensor]) -> None:
    """Makes each compared tensor an output of the model, and gives its readers a new input in its place."""
    graph = model.graph
    for node in graph.node:
        node.input[:] = [f"{name}/ours" if f"{name}/ours" in fed else name for name in node.input]
    for name, value in fed.items():
        kind = onnx.TensorProto.UINT8 if value.integer_offset else onnx.TensorProto.INT8
        graph.input.append(onnx.helper.make_tensor_value_info(name, kind, value.shape))
    del graph.output[:]
    graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, compared))


def _as_onnx(value: OnnxTensor, tensors: dict[Tensor, Int8Array]) -> NDArray[Any]:
    integers = np.asarray(tensors[value.tensor].ravel()[value.indices])
    if value.integer_offset is None:
        return np.asarray(value.tensor.dequantize(integers), np.float32)
    return np.asarray(
        integers.astype(np.int16) + value.integer_offset, np.uint8 if value.integer_offset else np.int8
    )


def _run(model: onnx.ModelProto, outputs: list[str], feeds: list[dict[str, NDArray[Any]]]) -> list[Any]:
    options = onnxruntime.SessionOptions()
    # QDQ operators stay in float, as the standard defines them, and uint8 ones avoid AVX2's saturation.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    unsigned = any(values.dtype == np.uint8 for values in feeds[0].values())
    options.add_session_config_entry("session.x64quantprecision", str(int(unsigned)))
    options.intra_op_num_threads = 1
    options.log_severity_level = LOG_FATAL_ERRORS_ONLY
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        return [session.run(outputs, feed) for feed in feeds]
    except Exception as error:  # ONNX Runtime's exceptions share no narrower base
        raise InputError(
            f"ONNX Runtime cannot run the model: {' '.join(str(error).split())[:300]}"
        ) from error
