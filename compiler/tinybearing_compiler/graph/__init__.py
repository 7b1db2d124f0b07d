"""The int8 graph: what the ONNX and .tflite readers give, and what the reference and the engines take.

Every operator computes the bits that TensorFlow Lite Micro's does. Images are NHWC.
"""

from tinybearing_compiler.graph.fixed_point import Multiplier
from tinybearing_compiler.graph.layer import Activation, Clamped, Layer, Lookup
from tinybearing_compiler.graph.network import Graph
from tinybearing_compiler.graph.operators.arithmetic import Add, Maximum, Minimum, Multiply
from tinybearing_compiler.graph.operators.concatenate import Concatenate
from tinybearing_compiler.graph.operators.convolution import Conv, Depthwise
from tinybearing_compiler.graph.operators.fully_connected import FullyConnected
from tinybearing_compiler.graph.operators.hard_swish import HardSwish
from tinybearing_compiler.graph.operators.pad import Pad
from tinybearing_compiler.graph.operators.pooling import AveragePool, MaxPool
from tinybearing_compiler.graph.operators.rearrange import Reshape, Slice, Transpose
from tinybearing_compiler.graph.operators.reduce import Mean, ReduceMax
from tinybearing_compiler.graph.operators.relu import LeakyRelu, Relu, Relu6, Requantize
from tinybearing_compiler.graph.operators.sigmoids import Logistic, Tanh
from tinybearing_compiler.graph.operators.softmax import Softmax
from tinybearing_compiler.graph.sliding import Sliding
from tinybearing_compiler.graph.tensor import Tensor
from tinybearing_compiler.graph.weighted import Weighted

OPERATORS: tuple[type[Layer], ...] = (
    Add,
    AveragePool,
    Concatenate,
    Conv,
    Depthwise,
    FullyConnected,
    HardSwish,
    LeakyRelu,
    Logistic,
    MaxPool,
    Maximum,
    Mean,
    Minimum,
    Multiply,
    Pad,
    ReduceMax,
    Relu,
    Relu6,
    Requantize,
    Reshape,
    Slice,
    Softmax,
    Tanh,
    Transpose,
)

__all__ = [
    "OPERATORS",
    "Activation",
    "Add",
    "AveragePool",
    "Clamped",
    "Concatenate",
    "Conv",
    "Depthwise",
    "FullyConnected",
    "Graph",
    "HardSwish",
    "Layer",
    "LeakyRelu",
    "Logistic",
    "Lookup",
    "MaxPool",
    "Maximum",
    "Mean",
    "Minimum",
    "Multiplier",
    "Multiply",
    "Pad",
    "ReduceMax",
    "Relu",
    "Relu6",
    "Requantize",
    "Reshape",
    "Slice",
    "Sliding",
    "Softmax",
    "Tanh",
    "Tensor",
    "Transpose",
    "Weighted",
]
