"""Addition and multiplication.

Subtraction, division by a constant and batch normalisation are read as these.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tinybearing_compiler.graph import Layer, Tensor
from tinybearing_compiler.graph.fixed_point import MAX_SHIFT, Int64Array, Multiplier, as_int64
from tinybearing_compiler.graph.layer import Clamped
from tinybearing_compiler.graph.onnx_lowering import OnnxLowering, QOperator, onnx_rule
from tinybearing_compiler.graph.onnx_values import (
    OnnxConstant,
    OnnxNode,
    OnnxOperand,
    OnnxTensor,
    stored_shape,
)
from tinybearing_compiler.graph.tensor import (
    EVERY_INT8,
    Int8Array,
    Quantization,
    quantization_covering,
    saturate,
)
from tinybearing_compiler.graph.tflite_operation import TfliteBuiltin, TfliteOperation
from tinybearing_compiler.operators.elementwise import Binary, aligned_operands


@dataclass(frozen=True, eq=False, kw_only=True)
class Add(Binary, Clamped):
    """Each input, less its zero point, is shifted left and brought to a shared scale. The sum is rescaled."""

    TFLITE_BUILTINS = (
        TfliteBuiltin("ADD", "AddOptions", version=2),
        TfliteBuiltin("SUB", "SubOptions", version=2),
    )
    # The bits of precision that TFLite adds to int8 inputs before it rescales them.
    LEFT_SHIFT = 20

    @property
    def shared_scale(self) -> float:
        return 2 * max(tensor.scale for tensor in self.inputs)

    @cached_property
    def input_multipliers(self) -> tuple[Multiplier, ...]:
        return tuple(Multiplier.of(tensor.scale / self.shared_scale) for tensor in self.inputs)

    @cached_property
    def multiplier(self) -> Multiplier:
        return Multiplier.of(self.shared_scale / (2**self.LEFT_SHIFT * self.output.scale))

    def check(self) -> None:
        super().check()
        self.require(self.multiplier.shift <= 0, "its output's scale is too small for its inputs")

    def rescaled(self, index: int, values: Int8Array) -> Int64Array:
        """The values of input `index` at the shared scale."""
        shifted = (as_int64(values) - self.inputs[index].zero_point) << self.LEFT_SHIFT
        return self.input_multipliers[index].apply(shifted)

    def requantize(self, accumulators: Int64Array) -> Int8Array:
        return saturate(self.multiplier.apply(accumulators) + self.output.zero_point, *self.output_range)

    def run(self, *values: Int8Array) -> Int8Array:
        return self.requantize(self.rescaled(0, values[0]) + self.rescaled(1, values[1]))

    @classmethod
    def from_tflite(cls, operation: TfliteOperation) -> list[Layer]:
        return cls._from_subtraction(operation) if operation.code == "SUB" else super().from_tflite(operation)

    @classmethod
    def _from_subtraction(cls, operation: TfliteOperation) -> list[Layer]:
        """Adds the negative. Storing -1 - q with the zero point -1 - z negates a tensor exactly."""
        second = operation.tensor(1)
        negated = replace(
            second, zero_point=-1 - second.zero_point, data=None if second.data is None else ~second.data
        )
        negation: list[Layer] = []
        if second.data is None:
            minus_one = Tensor(f"{negated.name}/constant1", (1,), 1.0, 0, np.array([-1], np.int8))
            negation.append(Multiply(inputs=(second, minus_one), output=negated))
        add = cls(
            inputs=(operation.tensor(0), negated), output=operation.output, **cls.tflite_fields(operation)
        )
        first, centred = add.rescaled(0, EVERY_INT8)[:, np.newaxis], as_int64(EVERY_INT8) - negated.zero_point
        differences = first - add.input_multipliers[1].apply(-centred << cls.LEFT_SHIFT)
        if not np.array_equal(add.requantize(differences), add.run(EVERY_INT8[:, np.newaxis], EVERY_INT8)):
            raise operation.refusal("at these scales it rounds unlike an addition of the negative")
        return [*negation, add]


@dataclass(frozen=True, eq=False, kw_only=True)
class Multiply(Binary, Clamped):
    TFLITE_BUILTINS = (TfliteBuiltin("MUL", "MulOptions", version=3),)

    @cached_property
    def multiplier(self) -> Multiplier:
        return Multiplier.of(self.inputs[0].scale * self.inputs[1].scale / self.output.scale)

    def check(self) -> None:
        super().check()
        self.require(self.multiplier.shift <= MAX_SHIFT, "its output's scale is too small for its inputs")

    def run(self, *values: Int8Array) -> Int8Array:
        first, second = (
            as_int64(v) - tensor.zero_point for v, tensor in zip(values, self.inputs, strict=True)
        )
        return saturate(self.multiplier.apply(first * second) + self.output.zero_point, *self.output_range)


def emit_arithmetic(
    lowering: OnnxLowering,
    name: str,
    kind: type[Add | Multiply],
    operands: list[OnnxOperand],
    onnx_name: str = "",
    quantization: Quantization | None = None,
) -> OnnxTensor:
    """`onnx_name` is the result's name in the model, where it is a node's output and not an intermediate.

    Its quantisation is the one given, else the one that the model declares, else the finest that holds its
    range.
    """
    tensors, order = aligned_operands(
        lowering, name, [o.unexpanded if isinstance(o, OnnxTensor) else o for o in operands]
    )
    extremes = (np.add if kind is Add else np.multiply).outer(*map(lowering.real_range, tensors))
    declared = quantization or (lowering.declared_quantization(onnx_name) if onnx_name else None)
    shape = np.broadcast_shapes(*(operand.shape for operand in operands))
    fields = {"activation": lowering.fused_activation(onnx_name)} if onnx_name else {}
    output_quantization = declared or quantization_covering(extremes.min(), extremes.max())
    output = lowering.emit(kind, name, tensors, stored_shape(shape, order), output_quantization, **fields)
    return OnnxTensor.stored_in(output, shape, order)


@onnx_rule("Add", qoperator=QOperator("QLinearAdd", slice(0, 6), output_scale=6))
def lower_add(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    return emit_arithmetic(lowering, node.name, Add, lowering.all_operands(node), node.outputs[0])


@onnx_rule("Mul", qoperator=QOperator("QLinearMul", slice(0, 6), output_scale=6))
def lower_multiply(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    return emit_arithmetic(lowering, node.name, Multiply, lowering.all_operands(node), node.outputs[0])


@onnx_rule("Sub")
def lower_subtract(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    first, second = lowering.all_operands(node)
    if isinstance(second, OnnxConstant):
        second = replace(second, array=-second.array)
    else:
        mirrored = (second.tensor.scale, -1 - second.tensor.zero_point)
        operands: list[OnnxOperand] = [second, OnnxConstant(np.array(-1.0))]
        second = emit_arithmetic(lowering, f"{node.name}/negate", Multiply, operands, quantization=mirrored)
    return emit_arithmetic(lowering, node.name, Add, [first, second], node.outputs[0])


@onnx_rule("Div")
def lower_divide(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    reciprocal = OnnxConstant(1 / lowering.constant(node, 1).array)
    return emit_arithmetic(
        lowering, node.name, Multiply, [lowering.tensor(node), reciprocal], node.outputs[0]
    )


@onnx_rule("BatchNormalization")
def lower_batch_normalization(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    value = lowering.tensor(node)
    by_channel = (-1,) + (1,) * (value.rank - 2)
    gain, offset, mean, variance = (lowering.constant(node, i).array.reshape(by_channel) for i in range(1, 5))
    factor = gain / np.sqrt(variance + node.attributes.get("epsilon", 1e-5))
    scaled = emit_arithmetic(lowering, f"{node.name}/scale", Multiply, [value, OnnxConstant(factor)])
    return emit_arithmetic(
        lowering, node.name, Add, [scaled, OnnxConstant(offset - mean * factor)], node.outputs[0]
    )
