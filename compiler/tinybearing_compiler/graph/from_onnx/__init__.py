"""Lowers quantised ONNX, in QDQ or QOperator form, to the int8 graph."""

from collections.abc import Callable

from tinybearing_compiler.graph.from_onnx import elementwise, movement, pooling, quantization, weighted
from tinybearing_compiler.graph.from_onnx.lowering import Lowering
from tinybearing_compiler.graph.from_onnx.nodes import Node
from tinybearing_compiler.graph.from_onnx.values import Value

RULES: dict[str, Callable[[Lowering, Node], Value | list[Value]]] = {
    "Add": elementwise.add,
    "AveragePool": pooling.average_pool,
    "BatchNormalization": elementwise.batch_normalization,
    "Cast": movement.cast,
    "Clip": elementwise.clip,
    "Concat": movement.concat,
    "Conv": weighted.conv,
    "DequantizeLinear": quantization.dequantize,
    "Div": elementwise.divide,
    "Dropout": movement.identity,
    "Expand": movement.expand,
    "Flatten": movement.flatten,
    "Gather": movement.gather,
    "Gemm": weighted.gemm,
    "GlobalAveragePool": pooling.mean,
    "GlobalMaxPool": pooling.reduce_max,
    "HardSigmoid": elementwise.hard_sigmoid,
    "HardSwish": elementwise.hard_swish,
    "Identity": movement.identity,
    "LeakyRelu": elementwise.leaky_relu,
    "MatMul": weighted.gemm,
    "Max": elementwise.extreme,
    "MaxPool": pooling.max_pool,
    "Min": elementwise.extreme,
    "Mul": elementwise.multiply,
    "Pad": movement.pad,
    "QuantizeLinear": quantization.quantize,
    "ReduceMax": pooling.reduce_max,
    "ReduceMean": pooling.mean,
    "Relu": elementwise.clip,
    "Reshape": movement.reshape,
    "Sigmoid": elementwise.sigmoid,
    "Slice": movement.slice_axes,
    "Softmax": elementwise.softmax,
    "Split": movement.split,
    "Squeeze": movement.squeeze,
    "Sub": elementwise.subtract,
    "Tanh": elementwise.sigmoid,
    "Transpose": movement.transpose,
    "Unsqueeze": movement.unsqueeze,
}
