"""QuantizeLinear and DequantizeLinear. Most cost nothing, as the layer before has already looked ahead."""

from dataclasses import replace

import numpy as np

from tinybearing_compiler.graph import Reshape
from tinybearing_compiler.graph.from_onnx.lowering import CONVERSIONS, ORDER_KEEPING, Lowering
from tinybearing_compiler.graph.from_onnx.nodes import Node
from tinybearing_compiler.graph.from_onnx.values import Known, Quantization, Value, covering
from tinybearing_compiler.graph.tensor import INT8_MAX, INT8_MIN

NOT_QUANTISED = "quantise the whole model statically, to int8 weights and int8 or uint8 activations"
INVERSES = {"Add": np.subtract, "Div": np.multiply, "Mul": np.divide, "Sub": np.add}


def input_quantization(lowering: Lowering, name: str) -> Quantization:
    """What the model first quantises its input to, traced back through any normalisation left in float."""
    normalisations = []
    while (node := lowering.only_reader(name)) and node.kind in INVERSES:
        constant = lowering.named.get(node.inputs[1])
        if not isinstance(constant, Known):
            break
        normalisations.append((INVERSES[node.kind], constant.array))
        name = node.outputs[0]
    nearest = list(lowering.following(name, ORDER_KEEPING))
    conversion = next((node for node in nearest if node.kind in CONVERSIONS), None)
    if conversion is None:
        raise nearest[0].refusal(f"its input is not quantised: {NOT_QUANTISED}")
    scale, zero_point = quantization = lowering.conversion(conversion)[0]
    ends = (np.array([INT8_MIN, INT8_MAX]) - zero_point) * scale
    for inverse, array in reversed(normalisations):
        ends = inverse.outer([ends.min(), ends.max()], array)
    return covering(ends.min(), ends.max()) if normalisations else quantization


def quantize(lowering: Lowering, node: Node) -> Value:
    quantization, offset = lowering.conversion(node)
    return replace(lowering.requantized(node.name, lowering.value(node), quantization), integer_offset=offset)


def dequantize(lowering: Lowering, node: Node) -> Value:
    value, (quantization, _) = lowering.value(node), lowering.conversion(node)
    if value.tensor.quantization == quantization:
        return replace(value, integer_offset=None)
    return Value(lowering.emit(Reshape, node.name, [value.tensor], None, quantization), value.places)
