"""The figures of docs/your-machine.md. Each speed's second file is only ever scored."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import pytest

from tests.train.test_unseen_rigs import FOLDS, read_both_manifests, trained_without
from tinybearing.analysis.diagnosis import judge_recording
from tinybearing.datasets.manifest import read_manifest
from tinybearing.decision import State
from tinybearing.machine import Machine
from tinybearing.model import load_model
from tinybearing.pipeline import judge
from tinybearing.recordings import recording_from_array, windows
from tinybearing.views.combs import COMBS
from tinybearing.views.spectrum import SPECTRUM
from tinybearing_train.adaptation import adapt
from tinybearing_train.adaptation.clips import NO_LABEL, MachineRecording

pytestmark = pytest.mark.soak

SPEEDS_RPM = (800, 1000, 1200, 1400)
FAULT_WINDOWS = 5
LABELS = ("healthy", "inner", "outer", "ball")


@pytest.fixture(scope="module")
def uestc(data_dir):
    return [entry for entry in read_manifest(data_dir) if entry.dataset == "uestc"]


@pytest.fixture(scope="module")
def base(data_dir, models_dir):
    [fold] = (fold for fold in FOLDS if "uestc" in fold)
    return trained_without(fold, 0, read_both_manifests(data_dir), models_dir)


def adapted(uestc, rpm, base=None, labels=LABELS, unlabelled=False):
    """From the first file: all 13 s of healthy running, and five of the view's windows of each fault."""
    view = COMBS if base else SPECTRUM
    recordings = []
    for entry in uestc:
        if entry.path.stem.endswith("_1") and entry.machine.rpm == rpm and entry.label in labels:
            recording = entry.read()
            rate_hz = recording.sample_rate_hz
            kept = round(FAULT_WINDOWS * view.window_samples * rate_hz / view.sample_rate_hz)
            samples = recording.samples()[: None if entry.label == "healthy" else kept]
            machine = entry.machine if base else Machine()
            recordings.append(
                MachineRecording(recording_from_array(samples, rate_hz, None), entry.label, machine)
            )
        elif entry.path.stem.endswith("_1") and unlabelled:
            recordings.append(MachineRecording(entry.read(), NO_LABEL, Machine()))
    with TemporaryDirectory() as folder:
        # At 800 rpm the base model alarms on this good bearing, which `adapt` would refuse to learn.
        return adapt(recordings, Path(folder, "model.onnx"), model=base, trust_healthy=True).after.model


def judged(model, uestc, speeds_rpm):
    """By label: each window's own answer, and the verdict of each recording, through the integer pipeline."""
    answers, verdicts = defaultdict(list), defaultdict(list)
    for entry in uestc:
        if entry.path.stem.endswith("_2") and entry.machine.rpm in speeds_rpm:
            recording = entry.read()
            for window in windows(recording, model.view):
                logits = judge(model, window, entry.machine, State())[0].logits
                answers[entry.label].append(model.info.labels[logits.argmax()])
            verdicts[entry.label].append(judge_recording(model, recording, entry.machine).summary.verdict)
    return answers, verdicts


def accuracy(answers):
    return fmean(said.count(label) / len(said) for label, said in answers.items())


def table(uestc, base, unlabelled=False):
    """Mean accuracy on windows, then on recordings: at the adapted speed, then at the others."""
    rows = []
    for rpm in SPEEDS_RPM:
        model = adapted(uestc, rpm, base, unlabelled=unlabelled)
        same, others = judged(model, uestc, {rpm}), judged(model, uestc, set(SPEEDS_RPM) - {rpm})
        rows.append([accuracy(answers) for answers in (*same, *others)])
        print(rpm, model.view.name, *(f"{figure:.1%}" for figure in rows[-1]))
    means = [fmean(column) for column in zip(*rows, strict=True)]
    print("mean", *(f"{figure:.1%}" for figure in means))
    return means


def test_five_windows_of_each_fault_with_geometry(uestc, base):
    print("before", *(f"{accuracy(answers):.1%}" for answers in judged(load_model(base), uestc, SPEEDS_RPM)))
    later_windows, later_verdicts, other_windows, other_verdicts = table(uestc, base)
    assert later_verdicts >= 0.995 and other_verdicts >= 0.95
    assert later_windows >= 0.98 and other_windows >= 0.95


@pytest.mark.parametrize("unlabelled", [False, True])
def test_five_windows_of_each_fault_without_geometry(uestc, unlabelled):
    """The unlabelled recordings are the first files of the other speeds."""
    _, later, _, other_speeds = table(uestc, None, unlabelled)
    assert later == 1 and other_speeds >= 0.8


@pytest.mark.parametrize("labels", [("healthy",), ("healthy", "ball")])
def test_faults_that_it_was_not_shown_are_still_found(uestc, base, labels):
    def flagged(model):
        answers, _ = judged(model, uestc, SPEEDS_RPM)
        return {label: 1 - answers[label].count("healthy") / len(answers[label]) for label in LABELS}

    before, after = flagged(load_model(base)), flagged(adapted(uestc, 1000, base, labels))
    print(*(f"{label} {before[label]:.0%} to {after[label]:.0%}" for label in LABELS), sep=", ")
    assert after["healthy"] <= max(before["healthy"], 0.05)
    assert all(after[label] >= before[label] - 0.05 for label in ("inner", "outer"))
