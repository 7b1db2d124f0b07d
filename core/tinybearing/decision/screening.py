"""Whether a window can be judged. `healthy` has to be earned: by a working sensor, a running machine, a
signal that reaches the band where bearings ring, and a speed that holds.
"""

from tinybearing.decision import thresholds as t
from tinybearing.decision.baseline import Change, SpeedRange, level_drop
from tinybearing.decision.measuring import Observation
from tinybearing.decision.thresholds import Rules
from tinybearing.decision.verdict import NO_VERDICT, SENSOR_FAULT, STOPPED, Reason
from tinybearing.machine import Machine
from tinybearing.window import WindowFlags

VERDICTS = dict.fromkeys(Reason, NO_VERDICT) | {
    Reason.FLAT: SENSOR_FAULT,
    Reason.CLIPPED: SENSOR_FAULT,
    Reason.AT_REST: STOPPED,
    Reason.BELOW_BASELINE: STOPPED,
}


def screen(
    rules: Rules,
    seen: Observation,
    machine: Machine,
    known: SpeedRange | None,
    change: Change,
    label: int,
    is_clear: bool,
) -> Reason:
    """Why the network's answer cannot stand, if it cannot.

    `label` is its answer for this window alone, and `is_clear` whether that is a developed fault.
    """
    if rules.needs_bearing and not machine.has_orders:
        return Reason.NOT_CONFIGURED
    if rules.needs_speed and not (machine.speed_millirpm or machine.ftf_q16):
        return Reason.NO_SPEED
    if seen.flags & WindowFlags.FLAT or not seen.kurtosis_q8:
        return Reason.FLAT
    if seen.flags & WindowFlags.CLIPPED:
        return Reason.CLIPPED
    if seen.flags & WindowFlags.GAP:
        return Reason.GAP
    if seen.sample_count < rules.min_samples:
        return Reason.TOO_SHORT
    # With a bearing set, a speed of 0 is a tachometer's.
    shaft_is_still = bool(machine.ftf_q16) and not machine.speed_millirpm
    is_fault = seen.signs.resolved and rules.is_fault_label(label)
    if stillness := _stillness(rules, seen, shaft_is_still, known, change, is_fault, is_fault and is_clear):
        return stillness
    if rules.needs_speed and shaft_is_still:
        return Reason.NO_SPEED
    if not seen.signs.resolved:
        return Reason.UNRESOLVED
    if seen.profile.is_narrow:
        return Reason.NARROW_BAND
    # A smeared line hides a fault, but takes nothing from one that is named in spite of it.
    is_named = is_fault and rules.verdicts[label] == label
    return Reason.UNSTEADY if seen.signs.unsteady or (seen.signs.smeared and not is_named) else Reason.NONE


def _stillness(
    rules: Rules,
    seen: Observation,
    shaft_is_still: bool,
    known: SpeedRange | None,
    change: Change,
    is_fault: bool,
    is_clear: bool,
) -> Reason:
    """No one sign proves a running machine, since a loose wire or a drive can give any one of them."""
    profile, signs = seen.profile, seen.signs
    is_quiet = bool(seen.flags & WindowFlags.SCALE_IS_G) and profile.level < t.REST_LEVEL
    # Slip smears a fault's strikes until the spectrum has no tones, so the strikes count as signs themselves.
    strikes = (is_fault and seen.kurtosis_q8 >= t.IMPULSIVE_KURTOSIS_Q8) + (is_clear and rules.needs_speed)
    count = profile.tones + (profile.high_tone and not is_quiet) + profile.resonance
    count += strikes + signs.modulated + bool(signs.shaft_millirpm)
    drop = level_drop(known, profile)
    if drop >= t.STOPPED_DROP and not (strikes and is_clear):
        return Reason.BELOW_BASELINE
    if count >= t.RUNNING_SIGNS + is_quiet - profile.is_coarse and not profile.is_pure_tone:
        return Reason.NONE
    # Roughness can grow until it buries every sign.
    if drop < 0 and change.changed:
        return Reason.NONE
    if is_quiet or shaft_is_still:
        return Reason.AT_REST
    return Reason.BELOW_BASELINE if drop >= t.QUIET_DROP else Reason.ONLY_NOISE
