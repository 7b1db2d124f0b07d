"""The headline figures: each rig is scored by a default model that was trained without it."""

from statistics import fmean

import pytest

from tinybearing.analysis.evaluation import judge_entries, labelled_entries, results_by_dataset
from tinybearing.datasets.manifest import read_manifest
from tinybearing.model import load_model
from tinybearing_train.recipe import load_recipe
from tinybearing_train.training import train

FIGURES = ("balanced_accuracy", "balanced_accuracy_without_ball", "false_alarm_rate")


def train_without(rig, manifest, folder):
    path = folder / f"without-{rig}.onnx"
    train(load_recipe("default"), [entry for entry in manifest if entry.dataset != rig], path)
    return path


def scored(model_path, rig, manifest):
    model = load_model(model_path)
    entries = labelled_entries(model, [entry for entry in manifest if entry.dataset == rig])
    return results_by_dataset(model, list(judge_entries(model, entries)))[rig]


def row(name, figures):
    return f"| {name} | " + " | ".join(f"{figure:.3f}" for figure in figures) + " |"


@pytest.mark.soak
def test_the_default_recipe_beats_envelope_analysis_on_rigs_it_never_saw(data_dir, tmp_path):
    manifest = read_manifest(data_dir)
    ours, classical = [], []
    for rig in sorted({entry.dataset for entry in manifest}, reverse=True):
        result = scored(train_without(rig, manifest, tmp_path), rig, manifest)
        assert not result.seen_in_training
        ours.append([getattr(result.model, name) for name in FIGURES])
        classical.append([getattr(result.classical, name) for name in FIGURES])
        print(row(rig, ours[-1] + classical[-1]), result.model.confusion, flush=True)
    means = [fmean(column) for table in (ours, classical) for column in zip(*table, strict=True)]
    print(row("mean", means))
    accuracy, _, false_alarms, classical_accuracy, _, classical_false_alarms = means
    assert accuracy > classical_accuracy + 0.1
    assert false_alarms < classical_false_alarms / 3
