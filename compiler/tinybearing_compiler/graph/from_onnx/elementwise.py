"""Arithmetic and activations. Where the model leaves a result in float, its range sets its scale."""

from dataclasses import replace
from functools import reduce

import numpy as np

from tinybearing_compiler.graph import (
    Add,
    HardSwish,
    Layer,
    LeakyRelu,
    Logistic,
    Maximum,
    Minimum,
    Multiply,
    Relu,
    Softmax,
    Tanh,
    Tensor,
)
from tinybearing_compiler.graph.from_onnx.lowering import Lowering
from tinybearing_compiler.graph.from_onnx.nodes import Node
from tinybearing_compiler.graph.from_onnx.values import (
    Known,
    Order,
    Quantization,
    Value,
    covering,
    stored_shape,
)
from tinybearing_compiler.graph.layer import EVERY_INT8
from tinybearing_compiler.graph.operators.sigmoids import PROBABILITY_QUANTIZATION, TANH_QUANTIZATION
from tinybearing_compiler.graph.tensor import INT8_MAX, INT8_MIN

FIRST_OPSET_WITH_ONE_SOFTMAX_AXIS = 13

Operand = Known | Value


def constant_tensor(name: str, known: Known, quantization: Quantization | None = None) -> Tensor:
    """Keeps the model's own integers where the constant was quantised with one scale."""
    low, high = float(known.array.min()), float(known.array.max())
    if quantization is None and known.steps is not None and not np.ptp(known.steps):
        step = float(known.steps.flat[0])
        quantization = step, min(max(INT8_MIN - round(low / step), 0), INT8_MAX - round(high / step))
    tensor = Tensor(f"{name}/constant", known.shape, *(quantization or covering(low, high)))
    return replace(tensor, data=tensor.quantize(known.array))


def aligned(
    lowering: Lowering, name: str, operands: list[Operand], quantization: Quantization | None = None
) -> tuple[list[Tensor], Order]:
    """The operands with equal ranks, stored in the largest one's order, and at one scale if that is given."""
    rank = max(len(operand.shape) for operand in operands)
    raised = [
        replace(operand, places=operand.places[(np.newaxis,) * (rank - operand.rank)])
        if isinstance(operand, Value)
        else operand
        for operand in operands
    ]
    order = max(
        (operand for operand in raised if isinstance(operand, Value)), key=lambda v: v.places.size
    ).order
    tensors = []
    for operand in raised:
        if isinstance(operand, Value):
            rescaled = (
                lowering.requantized(f"{name}/rescale", operand, quantization) if quantization else operand
            )
            tensors.append(lowering.arranged(name, rescaled, order))
        else:
            shape = (1,) * (rank - len(operand.shape)) + operand.shape
            array = operand.array.reshape(shape).transpose(order).reshape(stored_shape(shape, order))
            tensors.append(constant_tensor(name, replace(operand, array=array), quantization))
    return tensors, order


def shared_quantization(lowering: Lowering, node: Node, operands: list[Operand]) -> Quantization:
    """One scale for all the operands of an operator that cannot rescale."""
    tensors = [operand.tensor for operand in operands if isinstance(operand, Value)]
    if stated := lowering.stated_quantization(node.outputs[0]):
        return stated
    if len(tensors) == len(operands) and len({tensor.quantization for tensor in tensors}) == 1:
        return tensors[0].quantization
    reals = [lowering.real_bounds(o.tensor) if isinstance(o, Value) else o.array for o in operands]
    return covering(min(float(real.min()) for real in reals), max(float(real.max()) for real in reals))


def _arithmetic(
    lowering: Lowering,
    name: str,
    kind: type[Add | Multiply],
    operands: list[Operand],
    result: str = "",
    quantization: Quantization | None = None,
) -> Value:
    """`result` is the ONNX name of the result, where it has one."""
    tensors, order = aligned(lowering, name, [o.unexpanded if isinstance(o, Value) else o for o in operands])
    ends = (np.add if kind is Add else np.multiply).outer(*map(lowering.real_bounds, tensors))
    stated = quantization or (lowering.stated_quantization(result) if result else None)
    shape = np.broadcast_shapes(*(operand.shape for operand in operands))
    fields = {"activation": lowering.fused_activation(result)} if result else {}
    output_quantization = stated or covering(ends.min(), ends.max())
    output = lowering.emit(kind, name, tensors, stored_shape(shape, order), output_quantization, **fields)
    return Value.stored_in(output, shape, order)


def _operands(lowering: Lowering, node: Node) -> list[Operand]:
    return [lowering.operand(node, index) for index in range(len(node.inputs))]


def add(lowering: Lowering, node: Node) -> Value:
    return _arithmetic(lowering, node.name, Add, _operands(lowering, node), node.outputs[0])


def multiply(lowering: Lowering, node: Node) -> Value:
    return _arithmetic(lowering, node.name, Multiply, _operands(lowering, node), node.outputs[0])


def subtract(lowering: Lowering, node: Node) -> Value:
    first, second = _operands(lowering, node)
    if isinstance(second, Known):
        second = replace(second, array=-second.array)
    else:
        mirrored = (second.tensor.scale, -1 - second.tensor.zero_point)
        operands: list[Operand] = [second, Known(np.array(-1.0))]
        second = _arithmetic(lowering, f"{node.name}/negate", Multiply, operands, quantization=mirrored)
    return _arithmetic(lowering, node.name, Add, [first, second], node.outputs[0])


def divide(lowering: Lowering, node: Node) -> Value:
    reciprocal = Known(1 / lowering.known(node, 1).array)
    return _arithmetic(lowering, node.name, Multiply, [lowering.value(node), reciprocal], node.outputs[0])


def batch_normalization(lowering: Lowering, node: Node) -> Value:
    value = lowering.value(node)
    by_channel = (-1,) + (1,) * (value.rank - 2)
    gain, offset, mean, variance = (lowering.known(node, i).array.reshape(by_channel) for i in range(1, 5))
    factor = gain / np.sqrt(variance + node.attributes.get("epsilon", 1e-5))
    scaled = _arithmetic(lowering, f"{node.name}/scale", Multiply, [value, Known(factor)])
    return _arithmetic(lowering, node.name, Add, [scaled, Known(offset - mean * factor)], node.outputs[0])


def extreme(lowering: Lowering, node: Node) -> Value:
    operands = _operands(lowering, node)
    kind = Maximum if node.kind == "Max" else Minimum
    tensors, order = aligned(lowering, node.name, operands, shared_quantization(lowering, node, operands))
    output = reduce(
        lambda a, b: lowering.emit(kind, node.name, [a, b], np.broadcast_shapes(a.shape, b.shape)), tensors
    )
    return Value.stored_in(output, np.broadcast_shapes(*(operand.shape for operand in operands)), order)


def clip(lowering: Lowering, node: Node) -> Value:
    value, (low, high) = lowering.value(node), lowering.clamp_bounds(node)
    if value.integer_offset is not None:
        zero = value.integer_offset + value.tensor.zero_point
        low, high = (low - zero) * value.tensor.scale, (high - zero) * value.tensor.scale
    elif stated := lowering.stated_quantization(node.outputs[0]):
        value = lowering.requantized(node.name, value, stated)
    return _clamped(lowering, node.name, value, low, high)


def _clamped(lowering: Lowering, name: str, value: Value, low: float, high: float) -> Value:
    """Adds only the clamps that saturation or a fused activation has not already seen to."""
    tensor = value.tensor
    least, greatest = lowering.bounds(tensor)

    def limited(kind: type[Layer], limit: float) -> Tensor:
        constant = constant_tensor(name, Known(np.array([limit])), tensor.quantization)
        return lowering.emit(kind, name, [tensor, constant])

    if tensor.quantize(low) > least:
        tensor = lowering.emit(Relu, name, [tensor]) if low == 0 else limited(Maximum, low)
    if tensor.quantize(high) < greatest:
        tensor = limited(Minimum, high)
    return replace(value, tensor=tensor)


def hard_sigmoid(lowering: Lowering, node: Node) -> Value:
    """TFLite has none, so this is (x + beta / alpha) * alpha, where only the sum rounds."""
    alpha, beta = node.attributes.get("alpha", 0.2), node.attributes.get("beta", 0.5)
    scale, zero_point = lowering.stated_quantization(node.outputs[0]) or covering(0, 1)
    shift: list[Operand] = [lowering.value(node), Known(np.array(beta / alpha))]
    shifted = _arithmetic(
        lowering, f"{node.name}/shift", Add, shift, quantization=(scale / alpha, zero_point)
    )
    ramp = _arithmetic(
        lowering, node.name, Multiply, [shifted, Known(np.array(alpha))], "", (scale, zero_point)
    )
    return _clamped(lowering, node.name, ramp, 0, 1)


def hard_swish(lowering: Lowering, node: Node) -> Value:
    value = lowering.value(node)
    x = value.tensor.dequantize(EVERY_INT8)
    y = x * np.clip(x + 3, 0, 6) / 6
    quantization = lowering.stated_quantization(node.outputs[0]) or covering(y.min(), y.max())
    return replace(value, tensor=lowering.emit(HardSwish, node.name, [value.tensor], None, quantization))


def leaky_relu(lowering: Lowering, node: Node) -> Value:
    value, alpha = lowering.value(node), node.attributes.get("alpha", 0.01)
    low, high = lowering.real_bounds(value.tensor)
    quantization = lowering.stated_quantization(node.outputs[0]) or covering(
        low * alpha, max(high, low * alpha)
    )
    return replace(
        value, tensor=lowering.emit(LeakyRelu, node.name, [value.tensor], None, quantization, alpha=alpha)
    )


def sigmoid(lowering: Lowering, node: Node) -> Value:
    value = lowering.value(node)
    kind, quantization = (
        (Tanh, TANH_QUANTIZATION) if node.kind == "Tanh" else (Logistic, PROBABILITY_QUANTIZATION)
    )
    return replace(value, tensor=lowering.emit(kind, node.name, [value.tensor], None, quantization))


def softmax(lowering: Lowering, node: Node) -> Value:
    value = lowering.value(node)
    one_axis = node.attributes.get("opset", lowering.opset) >= FIRST_OPSET_WITH_ONE_SOFTMAX_AXIS
    first = range(value.rank)[node.attributes.get("axis", -1 if one_axis else 1)]
    axes = range(first, first + 1 if one_axis else value.rank)
    order = (*(axis for axis in value.order if axis not in axes), *axes)
    length = int(np.prod([value.shape[axis] for axis in axes]))
    rows = lowering.arranged(node.name, value, order, (value.places.size // length, length))
    output = lowering.emit(Softmax, node.name, [rows], None, PROBABILITY_QUANTIZATION)
    return Value.stored_in(output, value.shape, order)
