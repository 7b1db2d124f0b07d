"""The headline figures: each rig is scored by a default model, and thresholds, that never saw it."""

import re
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import pairwise
from statistics import fmean

import pytest

from tests.train.calibration import Calibration, observed
from tinybearing.analysis.evaluation import judge_entries, mean_of_known, score, shares_of
from tinybearing.datasets.manifest import read_manifest
from tinybearing.decision.verdict import BEARING_FAULTS, HEALTHY, UNJUDGED
from tinybearing.model import Model, load_model
from tinybearing_train.recipe import load_recipe
from tinybearing_train.training import train
from tinybearing_train.workers import run_in_processes

SEEDS = (0, 1, 2)
# Rigs that are left out together, each of the five first ones with some of the later.
FOLDS = (
    ("adi_cbm", "xjtu"),
    ("cwru", "brito"),
    ("hit_mfs", "phm09"),
    ("ims2", "pump"),
    ("uestc", "mfpt", "paderborn"),
)
# Smith and Randall (2015) find no signature in these records of CWRU's race faults.
NO_SIGNATURE = re.compile(r"(200|224|225|300[1-4])_")
CONFIDENCE_EDGES = (0, 0.6, 0.8, 0.9, 1)


def read_both_manifests(data_dir):
    return read_manifest(data_dir) + read_manifest(data_dir / "more")


def trained_without(fold, seed, manifest, folder):
    path = folder / f"without-{fold[0]}-{seed}.onnx"
    if not path.exists():
        recipe = load_recipe("default").model_copy(update={"seed": seed, "test": ()})
        train(recipe, [entry for entry in manifest if entry.dataset not in fold], path)
    assert not set(fold) & set(load_model(path).info.provenance["datasets"])
    return path


def entries_of(fold, manifest):
    return [
        entry for entry in manifest if entry.dataset in fold and entry.label in (HEALTHY, *BEARING_FAULTS)
    ]


def run_seed(seed, manifest, folder):
    """Each recording's verdict; each confidence, with whether it was right; the thresholds from all rigs."""
    models = {fold: load_model(trained_without(fold, seed, manifest, folder)) for fold in FOLDS}
    calibration = Calibration(
        [observed(model, entry) for fold, model in models.items() for entry in entries_of(fold, manifest)]
    )
    rows, confidences = [], []
    for fold, model in models.items():
        chosen = calibration.thresholds_without(fold)
        print(f"seed {seed}, for {', '.join(fold)}: {chosen}", flush=True)
        calibrated = Model(replace(model.info, thresholds=model.info.thresholds | chosen), model.graph)
        rows += judge_entries(calibrated, entries_of(fold, manifest))
        confidences += [
            (said.confidence, said.verdict == entry.label)
            for entry, said in calibration.outcomes(chosen)
            if entry.dataset in fold and said.verdict not in UNJUDGED
        ]
    return rows, confidences, calibration.thresholds_without(())


def of_rig(rows, rig):
    return [row for row in rows if row.entry.dataset == rig]


def figures(rows, method):
    """`method` is the field of a row that holds the verdict: `verdict` or `classical`."""

    def shares(some):
        return shares_of(some) if method == "verdict" else shares_of(some)["classical"]

    signed = [
        row
        for row in rows
        if row.entry.dataset != "paderborn"
        and not (row.entry.dataset == "cwru" and NO_SIGNATURE.match(row.entry.path.name))
    ]
    by_rig = {rig: shares(of_rig(rows, rig)) for fold in FOLDS for rig in fold}
    first_rigs = [score([(r.entry.label, getattr(r, method)) for r in of_rig(rows, f[0])]) for f in FOLDS]
    return {
        "race_faults_alarmed": shares(signed)["race_faults_alarmed"],
        "race_faults_alarmed, mean of rigs": mean_of_known(
            shares(of_rig(signed, rig))["race_faults_alarmed"] for rig in by_rig
        ),
        "paderborn_named": by_rig["paderborn"]["faults_named"],
        "good_alarmed": shares(rows)["good_alarmed"],
        "good_alarmed, worst rig": max(one["good_alarmed"] or 0 for one in by_rig.values()),
        "good_called_healthy": shares(rows)["good_called_healthy"],
        "mistaken_faults_called_healthy": shares(rows)["mistaken_faults_called_healthy"],
        "faults_found_without_bearing": shares(rows)["faults_found_without_bearing"],
        "balanced_accuracy": fmean(one.balanced_accuracy for one in first_rigs),
    }


def print_details(rows, confidences):
    for rig, label in sorted({(row.entry.dataset, row.entry.label) for row in rows}):
        said = Counter(f"{r.verdict} {r.severity}" for r in of_rig(rows, rig) if r.entry.label == label)
        print(rig, label, dict(said.most_common()))
    plain = [row for row in rows if row.with_mistakes]
    print(len(plain), "plain faults:", Counter(pair for row in plain for pair in row.with_mistakes.items()))
    print("called healthy:", [r.entry.path.name for r in plain if HEALTHY in r.with_mistakes.values()])
    for low, high in pairwise(CONFIDENCE_EDGES):
        if inside := [pair for pair in confidences if low < pair[0] <= high]:
            stated, right = map(fmean, zip(*inside, strict=True))
            print(
                f"confidence {low} to {high}: {len(inside)} verdicts, {stated:.3f} stated, {right:.3f} right"
            )


@pytest.mark.soak
def test_the_default_recipe_beats_envelope_analysis_on_rigs_it_never_saw(data_dir, models_dir):
    manifest = read_both_manifests(data_dir)
    runs = [partial(run_seed, seed, manifest, models_dir) for seed in SEEDS]
    rows, confidences, thresholds = zip(*run_in_processes(runs, jobs=-1, in_order=True), strict=True)
    print("thresholds from all rigs:", *thresholds, sep="\n")
    print_details([row for one in rows for row in one], [pair for one in confidences for pair in one])
    by_seed = [figures(one, "verdict") for one in rows]
    ours = {name: fmean(one[name] for one in by_seed) for name in by_seed[0]}
    classical = {name: fmean(figures(one, "classical")[name] for one in rows) for name in ours}
    for name in ours:
        seeds = ", ".join(f"{one[name]:.4f}" for one in by_seed)
        print(f"{name}: {ours[name]:.4f} ({seeds}); classical {classical[name]:.4f}")
    assert ours["balanced_accuracy"] > classical["balanced_accuracy"] + 0.1
    assert ours["race_faults_alarmed"] > 0.8
    assert ours["good_alarmed"] < min(0.02, classical["good_alarmed"] / 10)
    assert ours["mistaken_faults_called_healthy"] < 0.01
    assert ours["faults_found_without_bearing"] >= 0.9
