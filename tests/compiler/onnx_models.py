"""Small float ONNX networks, and ONNX Runtime's quantiser to make them int8 in each of its forms."""

import re

import numpy as np
import onnx
from onnxruntime import quantization

# In these bodies, `W[4,3]` stands for random weights of that shape, and `I[1,-1]` for those integers.
NETWORKS = {
    "mobile-block": (
        "N,3,12,12",
        """a = Conv<strides=[2,2], pads=[1,1,1,1]>(x, W[8,3,3,3], W[8])
        b = HardSwish(a)
        c = Conv<group=8, pads=[2,2,2,2]>(b, W[8,1,5,5], W[8])
        d = Clip(c, F[0], F[6])
        e = GlobalAveragePool(d)
        f = Conv(e, W[8,8,1,1], W[8])
        g = HardSigmoid<alpha=0.1666667>(f)
        gates = Expand(g, I[1,8,6,6])
        h = Mul(d, gates)
        i = Add(h, b)
        j = HardSwish(i)
        k = ReduceMean<keepdims=0>(j, I[2,3])
        l = Gemm<transB=1>(k, W[5,8], W[5])
        y = Softmax(l)""",
    ),
    "signal": (
        "1,2,65",
        """a = Conv<strides=[2], auto_pad="SAME_LOWER">(x, W[6,2,8])
        b = Relu(a)
        c = MaxPool<kernel_shape=[3], strides=[2], pads=[1,1]>(b)
        d = Conv<dilations=[2], pads=[4,0], group=2>(c, W[6,3,3], W[6])
        e = Sigmoid(d)
        f = Mul(e, d)
        g = Add(f, c)
        h = AveragePool<kernel_shape=[2], strides=[2], ceil_mode=1>(g)
        shape = Shape(h)
        batch = Gather(shape, I[0])
        flat = Concat<axis=0>(batch, I[-1])
        i = Reshape(h, flat)
        j = MatMul(i, W[54,4])
        y = Add(j, W[4])""",
    ),
    "branches": (
        "1,4,8,10",
        """a = Pad(x, I[0,0,1,0,0,0,1,2])
        b = Conv(a, W[4,4,3,3], W[4])
        c = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1], count_include_pad=1>(x)
        d = Max(b, c)
        leaky = LeakyRelu<alpha=0.1>(x)
        e = Tanh(leaky)
        f = Concat<axis=1>(d, e, b)
        g = AveragePool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]>(f)
        h = MaxPool<kernel_shape=[2,2], strides=[2,2], ceil_mode=1>(g)
        i = Mul(h, W[12,1,1])
        j = GlobalMaxPool(i)
        k = Sub(i, j)
        l = Flatten(k)
        y = Gemm(l, W[72,3], W[3])""",
    ),
    "shuffle": (
        "1,6,5,4",
        """centred = Sub(x, W[6,1,1])
        scaled = Div(centred, F[2])
        a = Conv(scaled, W[8,6,1,1], W[8])
        b = Reshape(a, I[1,2,4,5,4])
        c = Transpose<perm=[0,2,1,3,4]>(b)
        d = Reshape(c, I[1,8,5,4])
        e, f = Split<axis=1, num_outputs=2>(d)
        g = Conv<group=4, pads=[1,1,1,1]>(f, W[8,1,3,3])
        h = Slice(g, I[1], I[9], I[1], I[2])
        i = Add(e, h)
        j = Clip(i, F[-0.5], F[0.75])
        k = Reshape(j, I[1,4,20])
        l = Transpose<perm=[0,2,1]>(k)
        m = MatMul(l, W[4,3])
        y = Softmax<axis=1>(m)""",
    ),
    "rare-event": (
        "1,8",
        """a = Gemm<transB=1>(x, W[4,8], W[4])
        b = Mul(a, F[0.1])
        c = Sub(b, F[4])
        y = Sigmoid(c)""",
    ),
    "channels-last": (
        "1,7,6,3",
        """a = Transpose<perm=[0,3,1,2]>(x)
        b = Conv<auto_pad="SAME_UPPER">(a, W[5,3,2,2], W[5])
        c = Relu(b)
        y = Transpose<perm=[0,2,3,1]>(c)""",
    ),
}

Format, Type = quantization.QuantFormat, quantization.QuantType
FORMS = {
    "qdq-int8": {"quant_format": Format.QDQ, "activation_type": Type.QInt8, "per_channel": True},
    "qdq-uint8": {"quant_format": Format.QDQ, "activation_type": Type.QUInt8, "weight_type": Type.QUInt8},
    "qdq-symmetric": {"extra_options": {"ActivationSymmetric": True, "AddQDQPairToWeight": True}},
    "qoperator-uint8": {
        "quant_format": Format.QOperator,
        "activation_type": Type.QUInt8,
        "per_channel": True,
    },
    "qoperator-int8": {"quant_format": Format.QOperator, "activation_type": Type.QInt8},
}


def float_model(shape, body):
    random, constants = np.random.default_rng(0), []

    def constant(match):
        numbers = [float(number) for number in match[2].split(",")]
        if match[1] == "W":
            sizes = [int(number) for number in numbers]
            spread = 0.3 if len(sizes) == 1 else (np.prod(sizes) / min(sizes[0], sizes[-1] * 8)) ** -0.5
            values = random.normal(0, spread, sizes).astype(np.float32)
        else:
            values = np.array(numbers, np.int64) if match[1] == "I" else np.float32(numbers[0])
        constants.append(onnx.numpy_helper.from_array(values, f"constant{len(constants)}"))
        return constants[-1].name

    text = re.sub(r"\b([WIF])\[([^]]*)]", constant, body)
    model = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["": 18]> g (float[{shape}] x) => (float[] y) {{{text}}}'
    )
    model.graph.initializer.extend(constants)
    for node in model.graph.node:
        node.name = f"node_{node.output[0]}"
    return model


def real_inputs(model, count=16):
    shape = [size.dim_value or 1 for size in model.graph.input[0].type.tensor_type.shape.dim]
    return list(np.random.default_rng(1).normal(0, 1, (count, *shape)).astype(np.float32))


class Examples(quantization.CalibrationDataReader):
    def __init__(self, model):
        self.remaining = iter(real_inputs(model))

    def get_next(self):
        return next(({"x": values} for values in self.remaining), None)


def quantized(model, path, form="qdq-int8"):
    onnx.save(model, source := path.with_suffix(".float.onnx"))
    quantization.quantize_static(source, path, Examples(model), **FORMS[form])
    return path
