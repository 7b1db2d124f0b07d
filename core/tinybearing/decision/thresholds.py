"""The decision's numbers: those of every model, and the `Rules` of one.

Each upper-case integer here becomes a C define, with `TB_` before it. Unless its comment names another
source, a threshold is a round figure, tried on the recordings of docs/accuracy.md.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

from tinybearing import model_info
from tinybearing.decision.verdict import HEALTHY, is_fault, verdict_code
from tinybearing.model import Model
from tinybearing.protocol.layout import I32, U8, U16
from tinybearing.views.view import FOLLOWED_KINDS, FOLLOWED_VOICES, STRIKE_KINDS, View
from tinybearing_compiler.errors import InputError

# Levels are log2 of power, and scores log2 of odds, both in Q8.
LOG_ONE = 256
_PER_NAT = LOG_ONE / math.log(2)


def _decibels(decibels: float) -> int:
    return round(decibels / 10 * math.log2(10) * LOG_ONE)


DECIBEL = _decibels(1)
MAX_LABELS = model_info.MAX_LABELS
NO_LABEL = 255

# Measuring.
# A tone is the peak of a block of bins that stands 18 dB over most neighbours on each side. Noise, however
# coloured, does that about once in a million windows.
TONE_FIRST_BIN = 4
TONE_BLOCK_BINS = 16
TONE_NEIGHBOURS = 24
TONE_RATIO_BITS = 6
# A tone 60 dB under the whole signal is a converter's or a resampler's own.
SPUR_BITS = 20
# Whatever turns makes tones below this. Above it, drives and power supplies make them too.
MECHANICAL_TOP_HZ = 1250
# Mains harmonics count as hum, give or take the grid's drift. Pickup lies in the odd ones, so an even
# one is the shaft's where that turns this near to the mains, or to that harmonic.
MAINS_DRIFT_PER_MILLE = 3
SHAFT_NEAR_MAINS_PERCENT = 1
# A tone's harmonics are that one tone again, unless it lies this near to the shaft's speed.
SHAFT_NEAR_TONE_PERCENT = 9
# The carpet is the noise under the tones: the mean log power of blocks of 32 Hz, in slices of 512 Hz.
CARPETS = 8
CARPET_BLOCKS = 16
CARPET_BLOCKS_PER_SAMPLE_RATE = 320
# A resonance is half a slice that stands over a lower one. The noise of sensors and wires is flat, or falls
# with frequency: in 500 windows of white noise the largest such rise was 1.6 dB.
RESONANCE_RISE = _decibels(2)
# A window whose bins are wider than this blurs tones, and its carpet is rougher.
COARSE_RESOLUTION_HZ = 2
COARSE_RESONANCE_RISE = _decibels(6)
# A lone tone that holds a sixteenth of the power spreads skirts, which would pass for a resonance.
DOMINANT_TONE_BITS = 4
# With the carpet's blocks this far under a lone tone, all else in the signal is rounding.
PURE_TONE_DROP = _decibels(75)
# A sensor does not reach the band where bearings ring if the carpet above 2 kHz lies far under that below.
# The flatter it is there, the surer that it is only the recorder's own noise, and the less it need lie under.
# Real rigs fall by 19 dB at most, and by 2 dB where they are as flat as white noise.
DEAF_DROP = _decibels(36)
FLAT_DEAF_DROP, FLAT_RANGE = _decibels(24), _decibels(3)
WHITE_DEAF_DROP, WHITE_RANGE = _decibels(10), _decibels(1)

# Screening.
# A running machine shows this many signs of itself, one more if it is quiet, and one fewer in a window that
# blurs tones.
RUNNING_SIGNS = 2
# 15 mg RMS, twice the noise of a wide-band MEMS accelerometer.
REST_LEVEL = _decibels(20 * math.log10(0.015))
# Gaussian noise has a kurtosis of 3.
IMPULSIVE_KURTOSIS_Q8 = 4 * 256
# Falls from the baseline that mean a stop: with too few signs of running, and even with a neighbour's tones.
QUIET_DROP = _decibels(6)
STOPPED_DROP = _decibels(18)

# The baseline.
# A window's traits: its level, third-octave bands, carpet and fault lines, then each label's lead.
BANDS = 23
FIRST_BAND_TRAIT = 1
FIRST_CARPET_TRAIT = FIRST_BAND_TRAIT + BANDS
FIRST_LINE_TRAIT = FIRST_CARPET_TRAIT + CARPETS
FIRST_LEAD_TRAIT = FIRST_LINE_TRAIT + FOLLOWED_KINDS * FOLLOWED_VOICES
TRAITS = FIRST_LEAD_TRAIT + MAX_LABELS
SPEED_RANGES = 7
SPEED_RANGE_PERCENT = 10
# Only steady running is learned: this near to the window before.
STEADY_SPEED_PERCENT = 2
STEADY_LEVEL = _decibels(3)
MAX_LEARNED_WINDOWS = 4096
# A change counts from the edge of a trait's own scatter, 98% of which three mean deviations cover. A few
# windows show too little of it, so it is widened by 6 dB over their number.
SPREADS = 3
UNSEEN_SCATTER = _decibels(6)
# Friction and impacts lift the carpet: twice the amplitude is a change. Tones, which rule the bands, also
# swing with load, so they get a factor of 2.5. Either may fall to a quarter.
CARPET_RISE = _decibels(6)
BAND_RISE = _decibels(8)
CHANGE_FALL = _decibels(12)
# Bands under 430 Hz hold the shaft's own harmonics, and say nothing of a bearing.
FIRST_BEARING_BAND = 13
# Imbalance loads the bearing, which lifts its carpet and its lines. But it lifts those low bands further, by
# this much at least, where damage lifts the carpet further.
SHAKING_LEAD = _decibels(3)
# A fault's line is new at twice the power that it ever had, and over 13.9 dB, which a bin of noise passes
# once in a million windows. Heights come in eighths of an octave.
LINE_HEIGHT_STEP = LOG_ONE // 8
LINE_RISE = _decibels(3)
NOISE_LINE = _decibels(13.9)

# Grading.
# A span is the windows of 5 s: the verdict's average, and the unit of the alarm's delays.
MAX_SPAN = 25
RAISE_SPANS = 2
CLEAR_SPANS = 6
# Odds of 7 to 1. A new line gives its fault this lead. And where there is a baseline, a fault needs this lead
# until the average is full, so that one odd window of a machine that is known well names nothing.
BASELINE_LEAD = round(2 * _PER_NAT)
# Impacts that swing the envelope by a quarter of its mean need explaining.
DEEP_PERCENT = 25
# Beside deep impacts, `healthy` must lead the fault that they would be by odds of 7 to 1, and `unknown` by 20
# to 1. With none, and no impulses either, `unknown` must lead by as much.
DEEP_FAULT_TILT = round(2 * _PER_NAT)
UNEXPLAINED_TILT = round(3 * _PER_NAT)
# A fault has developed once its line or the carpet stands this many dB over the baseline's scatter, and is
# then severe at the second figure: twice and six times the amplitude.
DEVELOPED_GROWTH_DB = 6
SEVERE_GROWTH_DB = 15
# A severe fault strikes sharply, and so has this many of its first five harmonics.
SEVERE_LINES = 3

_AVERAGE_S = 5
_LEARNING_S = 180
# What a model's own thresholds replace, each with the range that it must lie in. Margins are natural logs
# of the odds against `healthy`, and depths are shares of the envelope's mean. docs/decision.md explains each.
MODEL_THRESHOLDS = {
    "clear_margin": (4.0, 0, 64),
    "deep_margin": (1.0, 0, 64),
    "developed_depth": (0.25, 0, 2),
    "severe_depth": (0.6, 0, 2),
    "temperature": (1.0, 0.1, 16),
    "confidence_ceiling": (0.95, 0, 1),
}
# Keeps a score within 31 bits.
_MAX_LOGIT_STEP = 64.0


@dataclass(frozen=True)
class Rules:
    """What the decision needs to know of a model. The fields are the C `tb_rules_t`.

    One int8 step of a logit is `logit_step_q8 / 256` of a score. `span` windows make the average, and
    `learning_windows` complete a speed range. `verdicts` has each label's code, `fault_labels` a bit for each
    that is a fault, and `kind_labels` the label of each of `STRIKE_KINDS`. A missing label is `NO_LABEL`.
    """

    logit_step_q8: I32
    clear_margin: I32
    deep_margin: I32
    min_samples: int
    learning_windows: U16
    fault_labels: U16
    developed_depth_percent: U16
    severe_depth_percent: U16
    inverse_temperature_q8: U16
    confidence_ceiling_q15: U16
    verdicts: Annotated[tuple[int, ...], f"{MAX_LABELS}B"]
    kind_labels: Annotated[tuple[int, ...], f"{len(STRIKE_KINDS)}B"]
    label_count: U8
    healthy: U8
    combined: U8
    span: U8
    needs_speed: bool
    needs_bearing: Annotated[bool, "H"]

    def is_fault_label(self, label: int) -> bool:
        return bool(self.fault_labels >> label & 1)


def rules_for(model: Model) -> Rules:
    return rules_of(model.view, model.info.labels, model.graph.output.scale, model.info.thresholds)


def rules_of(view: View, labels: Sequence[str], logit_scale: float, given: Mapping[str, float]) -> Rules:
    """`logit_scale` is one int8 step of a logit, and `given` the model's own thresholds."""
    chosen = {name: given.get(name, default) for name, (default, _, _) in MODEL_THRESHOLDS.items()}
    for name, (_, low, high) in MODEL_THRESHOLDS.items():
        if not low < chosen[name] <= high:
            raise InputError(f"the model's {name} must lie between {low:g} and {high:g}")

    def index_of(label: str) -> int:
        return labels.index(label) if label in labels else NO_LABEL

    window_s = view.window_samples / view.sample_rate_hz
    return Rules(
        logit_step_q8=max(1, round(min(logit_scale, _MAX_LOGIT_STEP) * _PER_NAT * 256)),
        clear_margin=math.ceil(chosen["clear_margin"] * _PER_NAT),
        deep_margin=math.ceil(chosen["deep_margin"] * _PER_NAT),
        min_samples=view.min_samples,
        learning_windows=math.ceil(_LEARNING_S / window_s),
        fault_labels=sum(is_fault(label, labels) << index for index, label in enumerate(labels)),
        developed_depth_percent=max(1, round(100 * chosen["developed_depth"])),
        severe_depth_percent=round(100 * chosen["severe_depth"]),
        inverse_temperature_q8=round(256 / chosen["temperature"]),
        confidence_ceiling_q15=round(chosen["confidence_ceiling"] * 2**15),
        verdicts=tuple(verdict_code(label, labels) for label in labels),
        kind_labels=tuple(map(index_of, STRIKE_KINDS)),
        label_count=len(labels),
        healthy=index_of(HEALTHY),
        combined=index_of("combined"),
        span=min(MAX_SPAN, max(1, round(_AVERAGE_S / window_s))),
        needs_speed=view.needs_speed,
        needs_bearing=view.needs_bearing,
    )
