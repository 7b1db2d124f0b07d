"""Hard-swish, x * clamp(x + 3, 0, 6) / 6, in TFLite's 16-bit arithmetic."""

from dataclasses import dataclass, replace

import numpy as np

from tinybearing_compiler.graph.fixed_point import Int64Array, Multiplier, as_int64, rounding_shift
from tinybearing_compiler.graph.layer import Lookup
from tinybearing_compiler.graph.onnx_lowering import OnnxLowering, onnx_rule
from tinybearing_compiler.graph.onnx_values import OnnxNode, OnnxTensor
from tinybearing_compiler.graph.tensor import EVERY_INT8, Int8Array, quantization_covering, saturate
from tinybearing_compiler.graph.tflite_operation import TfliteBuiltin

INT16_MIN, INT16_MAX = -(2**15), 2**15 - 1
# TFLite shifts the input, less its zero point, this far left to fill an int16.
HEADROOM_BITS = 7
# At this scale the gate's ramp, from -3 to 3, spans an int16.
GATE_SCALE = 3 / 2**15


@dataclass(frozen=True, eq=False, kw_only=True)
class HardSwish(Lookup):
    TFLITE_BUILTINS = (TfliteBuiltin("HARD_SWISH"),)

    def _factor_to(self, scale: float) -> tuple[int, int]:
        """The Q15 mantissa and the shift that take the left-shifted input to this scale."""
        factor = Multiplier.of(self.input.scale / 2**HEADROOM_BITS / scale)
        return min((int(factor.mantissa) + 2**15) >> 16, INT16_MAX), int(factor.shift)

    def check(self) -> None:
        super().check()
        self.require(self._factor_to(self.output.scale)[1] <= 0, "its output's scale is too small")

    def function(self, values: Int8Array) -> Int8Array:
        shifted = (as_int64(values) - self.input.zero_point) << HEADROOM_BITS
        mantissa, shift = self._factor_to(self.output.scale)
        product = self._gate(shifted) * _rounded_product(shifted, mantissa)
        truncated = np.sign(product) * (np.abs(product) >> 15)
        return saturate(rounding_shift(truncated, -shift) + self.output.zero_point)

    def _gate(self, shifted: Int64Array) -> Int64Array:
        """clamp(x + 3, 0, 6) / 6 in Q15."""
        mantissa, shift = self._factor_to(GATE_SCALE)
        if shift > 0:
            ramp = _saturating_shift(_rounded_product(_saturating_shift(shifted, shift - 1), mantissa), 1)
        else:
            ramp = rounding_shift(_rounded_product(shifted, mantissa), -shift)
        return (ramp + 2**15) >> 1


def _rounded_product(values: Int64Array, mantissa: int) -> Int64Array:
    return (values * mantissa + 2**14) >> 15


def _saturating_shift(values: Int64Array, bits: int) -> Int64Array:
    return np.clip(values << min(bits, 16), INT16_MIN, INT16_MAX)


@onnx_rule("HardSwish")
def lower_hard_swish(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    value = lowering.tensor(node)
    x = value.tensor.dequantize(EVERY_INT8)
    y = x * np.clip(x + 3, 0, 6) / 6
    quantization = lowering.declared_quantization(node.outputs[0]) or quantization_covering(y.min(), y.max())
    return replace(value, tensor=lowering.emit(HardSwish, node.name, [value.tensor], None, quantization))
