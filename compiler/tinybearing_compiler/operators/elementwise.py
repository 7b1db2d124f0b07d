"""What the operators on several tensors share: broadcasting, and bringing ONNX's operands into line."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest

import numpy as np

from tinybearing_compiler.graph import Layer, Tensor
from tinybearing_compiler.graph.onnx_lowering import OnnxLowering
from tinybearing_compiler.graph.onnx_values import (
    AxisOrder,
    OnnxConstant,
    OnnxNode,
    OnnxOperand,
    OnnxTensor,
    stored_shape,
)
from tinybearing_compiler.graph.tensor import (
    EVERY_INT8,
    INT8_MAX,
    INT8_MIN,
    Int8Array,
    Quantization,
    quantization_covering,
)
from tinybearing_compiler.operators.requantize import requantized
from tinybearing_compiler.operators.transpose import arranged


@dataclass(frozen=True, eq=False, kw_only=True)
class Binary(Layer):
    """An operator on two tensors. They broadcast as in NumPy, and either may be a constant."""

    ARITY = 2

    @cached_property
    def table(self) -> Int8Array | None:
        """There is one where the other operand is the same tensor, or a single constant."""
        constants = [tensor for tensor in self.inputs if tensor is not self.input]
        if any(tensor.data is None or tensor.size > 1 for tensor in constants):
            return None
        return self.run(*(EVERY_INT8 if t.data is None else t.data.ravel() for t in self.inputs))

    def check(self) -> None:
        first, second = (tensor.shape for tensor in self.inputs)
        sizes = list(zip_longest(first[::-1], second[::-1], fillvalue=1))
        self.require(all(a == b or 1 in (a, b) for a, b in sizes), f"{first} and {second} do not broadcast")
        self.require_shape(np.broadcast_shapes(first, second))


def constant_tensor(name: str, constant: OnnxConstant, quantization: Quantization | None = None) -> Tensor:
    """The constant as int8. It keeps the model's own integers where the model gave it one scale."""
    low, high = float(constant.array.min()), float(constant.array.max())
    if quantization is None and constant.scales is not None and not np.ptp(constant.scales):
        scale = float(constant.scales.flat[0])
        quantization = scale, min(max(INT8_MIN - round(low / scale), 0), INT8_MAX - round(high / scale))
    tensor = Tensor(f"{name}/constant", constant.shape, *(quantization or quantization_covering(low, high)))
    return replace(tensor, data=tensor.quantize(constant.array))


def aligned_operands(
    lowering: OnnxLowering, name: str, operands: list[OnnxOperand], quantization: Quantization | None = None
) -> tuple[list[Tensor], AxisOrder]:
    """The operands with equal ranks, stored in the largest one's order, and at `quantization` if given."""
    rank = max(len(operand.shape) for operand in operands)
    same_rank = [
        replace(operand, indices=operand.indices[(np.newaxis,) * (rank - operand.rank)])
        if isinstance(operand, OnnxTensor)
        else operand
        for operand in operands
    ]
    order = max(
        (operand for operand in same_rank if isinstance(operand, OnnxTensor)), key=lambda v: v.indices.size
    ).order
    tensors = []
    for operand in same_rank:
        if isinstance(operand, OnnxTensor):
            rescaled = (
                requantized(lowering, f"{name}/rescale", operand, quantization) if quantization else operand
            )
            tensors.append(arranged(lowering, name, rescaled, order))
        else:
            shape = (1,) * (rank - len(operand.shape)) + operand.shape
            array = operand.array.reshape(shape).transpose(order).reshape(stored_shape(shape, order))
            tensors.append(constant_tensor(name, replace(operand, array=array), quantization))
    return tensors, order


def shared_quantization(lowering: OnnxLowering, node: OnnxNode, operands: list[OnnxOperand]) -> Quantization:
    """One quantisation for all the operands of an operator that cannot rescale."""
    tensors = [operand.tensor for operand in operands if isinstance(operand, OnnxTensor)]
    if declared := lowering.declared_quantization(node.outputs[0]):
        return declared
    if len(tensors) == len(operands) and len({tensor.quantization for tensor in tensors}) == 1:
        return tensors[0].quantization
    reals = [lowering.real_range(o.tensor) if isinstance(o, OnnxTensor) else o.array for o in operands]
    return quantization_covering(
        min(float(real.min()) for real in reals), max(float(real.max()) for real in reals)
    )
