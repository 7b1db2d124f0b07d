"""What the studies train and test on, under the papers' protocol and without its leaks.

`source` and `target` are the two domains of a transfer. Each `hop_s` is a chosen round figure.
"""

from collections.abc import Callable
from typing import NamedTuple

from tinybearing_train.sources.recordings import RecordingSource
from tinybearing_train.studies.study import Case, Fold

LABELS = ("healthy", "inner", "outer", "ball")
HIT_SEVERITIES = ("2", "5", "8")
HIT_SPECIMENS = ("hit_mfs_Normal", *(f"hit_mfs_{race}R{size}" for race in "IO" for size in HIT_SEVERITIES))
CWRU_FAULT_SIZES_IN = ("0.007", "0.014", "0.021")
# The windows of each class that KD-ResNet-DA has of its target machine.
FEW_SHOT_COUNTS = {"healthy": 300, "inner": 5, "outer": 5, "ball": 5}


class SplitProtocol(NamedTuple):
    """Takes the training part, or the test part, of a selection of recordings."""

    name: str
    training: Callable[[RecordingSource], RecordingSource]
    test: Callable[[RecordingSource], RecordingSource]


# Shuffled windows, two to one. The windows overlap, so test signal is also in training.
PAPER_SPLIT = SplitProtocol(
    "paper's split",
    lambda whole: whole.replace(portion=(0, 2 / 3)),
    lambda whole: whole.replace(portion=(2 / 3, 1)),
)
# Earlier against later time. The fraction is a chosen round figure.
STRETCH_SPLIT = SplitProtocol(
    "separate stretches",
    lambda whole: whole.replace(stretch=(0, 0.6)),
    lambda whole: whole.replace(stretch=(0.6, 1)),
)


def select(dataset: str, hop_s: float, **columns: tuple[str, ...]) -> RecordingSource:
    return RecordingSource(where={"dataset": (dataset,), **columns}, hop_s=hop_s)


def restrict(selection: RecordingSource, **columns: tuple[str, ...]) -> RecordingSource:
    return selection.replace(where={**selection.where, **columns})


def uestc_speeds(protocol: SplitProtocol) -> Case:
    source, target = (select("uestc", 0.1, condition=(speed,)) for speed in ("800rpm", "1400rpm"))
    name = f"uestc 800 to 1400 rpm, {protocol.name}"
    return Case(name, LABELS, (_unlabelled_target_fold(name, protocol, source, target, target),))


def hit_speeds(protocol: SplitProtocol) -> Case:
    source, target = (selection.replace(label_column="specimen") for selection in _hit_source_and_target())
    name = f"hit_mfs 600 to 1200 rpm, {protocol.name}"
    return Case(name, HIT_SPECIMENS, (_unlabelled_target_fold(name, protocol, source, target, target),))


def hit_held_out_severity() -> Case:
    """The rig has one healthy bearing, which could not be held out, so this is inner against outer."""
    name = "hit_mfs 600 to 1200 rpm, held-out severity"
    source, target = _hit_source_and_target()
    folds = []
    for held_out in HIT_SEVERITIES:
        seen = tuple(f"*R{size}" for size in HIT_SEVERITIES if size != held_out)
        training = restrict(source, specimen=seen), restrict(target, specimen=seen)
        folds.append(
            _unlabelled_target_fold(
                name, STRETCH_SPLIT, *training, restrict(target, specimen=(f"*R{held_out}",))
            )
        )
    return Case(name, ("inner", "outer"), tuple(folds))


def cwru_loads() -> Case:
    source, target = _cwru_source_and_target()
    name = f"cwru 1 to 3 hp, {PAPER_SPLIT.name}"
    return Case(name, LABELS, (_unlabelled_target_fold(name, PAPER_SPLIT, source, target, target),))


def cwru_held_out_bearings() -> Case:
    name = "cwru 1 to 3 hp, held-out bearings"
    source, target = _cwru_source_and_target()
    folds = []
    for seen, held_out in _cwru_bearing_folds():
        training = restrict(source, specimen=seen), restrict(target, specimen=seen)
        folds.append(
            _unlabelled_target_fold(name, STRETCH_SPLIT, *training, restrict(target, specimen=held_out))
        )
    return Case(name, LABELS, tuple(folds))


def cwru_to_uestc(protocol: SplitProtocol) -> Case:
    """The source is the paper's own: the drive end's 0.021 in faults at 1772 rpm."""
    source = select("cwru", 0.1, condition=("1hp",), specimen=("cwru_DE_normal", "cwru_DE_*_0.021"))
    target = select("uestc", 0.05, condition=("1000rpm",))
    name = f"cwru to uestc, {protocol.name}"
    return Case(name, LABELS, (_few_shot_fold(name, protocol, source, target, target),))


def uestc_to_adi(protocol: SplitProtocol) -> Case:
    target = select(
        "adi_cbm", 0.02, condition=("1800rpm_00lb",), sensor=("*_z",), specimen=("adi_GoB", "adi_H*")
    )
    name = f"uestc to adi_cbm, {protocol.name}"
    return Case(name, LABELS, (_few_shot_fold(name, protocol, _uestc_source(), target, target),))


def uestc_to_cwru_held_out_bearings() -> Case:
    name = "uestc to cwru, held-out bearings"
    target = select("cwru", 0.05, condition=("1hp", "2hp", "3hp"))
    folds = [
        _few_shot_fold(
            name,
            STRETCH_SPLIT,
            _uestc_source(),
            restrict(target, specimen=seen),
            restrict(target, specimen=held_out).replace(hop_s=0.2),
        )
        for seen, held_out in _cwru_bearing_folds()
    ]
    return Case(name, LABELS, tuple(folds))


def _unlabelled_target_fold(
    name: str,
    protocol: SplitProtocol,
    source: RecordingSource,
    target: RecordingSource,
    tested: RecordingSource,
) -> Fold:
    """The S-transform paper's setting: labels in the source domain, and none in the target."""
    unlabelled = protocol.training(target).replace(label_column="")
    return Fold((protocol.training(source),), (unlabelled,), {name: (protocol.test(tested),)})


def _few_shot_fold(
    name: str,
    protocol: SplitProtocol,
    source: RecordingSource,
    target: RecordingSource,
    tested: RecordingSource,
) -> Fold:
    """KD-ResNet-DA's setting: the student's data is a few labelled windows of the target domain."""
    few_shot = protocol.training(target).replace(per_class=FEW_SHOT_COUNTS)
    return Fold((few_shot,), (source,), {name: (protocol.test(tested),)})


def _hit_source_and_target() -> tuple[RecordingSource, RecordingSource]:
    return select("hit_mfs", 0.05, condition=("600rpm",)), select("hit_mfs", 0.05, condition=("1200rpm",))


def _cwru_source_and_target() -> tuple[RecordingSource, RecordingSource]:
    return select("cwru", 0.25, condition=("1hp",)), select("cwru", 0.25, condition=("3hp",))


def _uestc_source() -> RecordingSource:
    return select("uestc", 0.1, condition=("1000rpm",))


def _cwru_bearing_folds() -> list[tuple[tuple[str, ...], tuple[str, ...]]]:
    """Each fold holds out one fault size at both ends of the motor, and one of the two healthy bearings."""
    folds: list[tuple[tuple[str, ...], tuple[str, ...]]] = []
    for index, held_out in enumerate(CWRU_FAULT_SIZES_IN):
        healthy = ("cwru_DE_normal", "cwru_FE_normal")
        seen = (
            healthy[index % 2],
            *(f"*_{size}" for size in (*CWRU_FAULT_SIZES_IN, "0.028") if size != held_out),
        )
        folds.append((seen, (healthy[1 - index % 2], f"*_{held_out}")))
    return folds
