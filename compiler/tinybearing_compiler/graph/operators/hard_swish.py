"""Hard-swish, x * clamp(x + 3, 0, 6) / 6, in TFLite's 16-bit arithmetic."""

from dataclasses import dataclass

import numpy as np

from tinybearing_compiler.graph.fixed_point import Multiplier, Wide, rounding_shift, widen
from tinybearing_compiler.graph.layer import Lookup
from tinybearing_compiler.graph.tensor import Int8Array, saturate

INT16_MIN, INT16_MAX = -(2**15), 2**15 - 1
HEADROOM_BITS = 7
GATE_SCALE = 3 / 2**15  # the gate's ramp, from -3 to 3, spans an int16


@dataclass(frozen=True, eq=False, kw_only=True)
class HardSwish(Lookup):
    TFLITE_CODES = ("HARD_SWISH",)

    def _factor_to(self, scale: float) -> tuple[int, int]:
        """A Q15 mantissa and a shift, from the raised input's scale to this one."""
        factor = Multiplier.of(self.input.scale / 2**HEADROOM_BITS / scale)
        return min((int(factor.mantissa) + 2**15) >> 16, INT16_MAX), int(factor.shift)

    def check(self) -> None:
        super().check()
        self.require(self._factor_to(self.output.scale)[1] <= 0, "its output's scale is too small")

    def function(self, values: Int8Array) -> Int8Array:
        raised = (widen(values) - self.input.zero_point) << HEADROOM_BITS
        mantissa, shift = self._factor_to(self.output.scale)
        product = self._gate(raised) * _rounded_product(raised, mantissa)
        truncated = np.sign(product) * (np.abs(product) >> 15)
        return saturate(rounding_shift(truncated, -shift) + self.output.zero_point)

    def _gate(self, raised: Wide) -> Wide:
        """clamp(x + 3, 0, 6) / 6 in Q15."""
        mantissa, shift = self._factor_to(GATE_SCALE)
        if shift > 0:
            ramp = _saturating_shift(_rounded_product(_saturating_shift(raised, shift - 1), mantissa), 1)
        else:
            ramp = rounding_shift(_rounded_product(raised, mantissa), -shift)
        return (ramp + 2**15) >> 1


def _rounded_product(values: Wide, mantissa: int) -> Wide:
    return (values * mantissa + 2**14) >> 15


def _saturating_shift(values: Wide, bits: int) -> Wide:
    return np.clip(values << min(bits, 16), INT16_MIN, INT16_MAX)
