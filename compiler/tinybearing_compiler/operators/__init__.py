"""The operators. Each one's file holds its shape rule, its reference, its TFLite form and its ONNX rule.

Every operator computes the bits that TensorFlow Lite Micro's does.
"""

from tinybearing_compiler.graph import Layer
from tinybearing_compiler.graph.onnx_lowering import ONNX_RULES
from tinybearing_compiler.operators.arithmetic import Add, Multiply
from tinybearing_compiler.operators.concatenate import Concatenate
from tinybearing_compiler.operators.convolution import Conv, Depthwise
from tinybearing_compiler.operators.fully_connected import FullyConnected
from tinybearing_compiler.operators.hard_swish import HardSwish
from tinybearing_compiler.operators.min_max import Maximum, Minimum
from tinybearing_compiler.operators.pad import Pad
from tinybearing_compiler.operators.pooling import AveragePool, MaxPool
from tinybearing_compiler.operators.reduce import Mean, ReduceMax
from tinybearing_compiler.operators.relu import LeakyRelu, Relu, Relu6
from tinybearing_compiler.operators.requantize import Requantize
from tinybearing_compiler.operators.reshape import Reshape
from tinybearing_compiler.operators.sigmoids import Logistic, Tanh
from tinybearing_compiler.operators.slice import Slice
from tinybearing_compiler.operators.softmax import Softmax
from tinybearing_compiler.operators.transpose import Transpose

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

# By each TFLite operator's name: its entry in the schema, and the class that reads it.
TFLITE_BUILTINS = {builtin.code: builtin for kind in OPERATORS for builtin in kind.TFLITE_BUILTINS}
TFLITE_LAYERS = {builtin.code: kind for kind in OPERATORS for builtin in kind.TFLITE_BUILTINS}


# By a QOperator's `op_type`: that of the float operator that it stands for, and the layout of its inputs.
QOPERATORS = {
    rule.qoperator.kind: (kind, rule.qoperator) for kind, rule in ONNX_RULES.items() if rule.qoperator
}
