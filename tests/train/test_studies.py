import csv
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from distributed import LocalCluster

from tinybearing.datasets.manifest import read_manifest
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_cli.main import commands, run
from tinybearing_compiler.errors import InputError
from tinybearing_train.examples import Examples
from tinybearing_train.sources.source import SourceContext
from tinybearing_train.studies import STUDIES, cases, plan_study, runner
from tinybearing_train.studies.oversampling import OVERSAMPLERS, oversampled
from tinybearing_train.studies.runner import run_trials
from tinybearing_train.studies.study import StudySize


def two_alphas():
    study = plan_study("alpha", StudySize.QUICK)
    return replace(study, methods=dict(list(study.methods.items())[2:4]))


def same_results(first, second):
    return first.keys() == second.keys() and all(
        np.array_equal(first[key].embedding, second[key].embedding) for key in first
    )


@pytest.mark.parametrize("name", STUDIES)
def test_a_quick_study_writes_its_table_and_figures(name, manifest_path, tmp_path, capsys):
    with pytest.raises(SystemExit) as ending:
        run(
            commands,
            "tinybearing",
            ["study", name, "--data", str(manifest_path), "--out", str(tmp_path), "--quick"],
        )
    assert ending.value.code == 0
    folder, study = tmp_path / f"{name}-quick", plan_study(name, StudySize.QUICK)
    assert (folder / "table.md").read_text().strip() == capsys.readouterr().out.strip()
    headings, *rows = csv.reader((folder / "table.csv").read_text("utf-8-sig").splitlines())
    assert [row[0] for row in rows] == list(study.methods)
    assert all(len(row) == len(headings) and 0 <= float(row[1]) <= 100 for row in rows)
    kinds = {path.stem.rpartition("-")[2] for path in folder.glob("*.png")}
    assert kinds == {"confusion", "curves", "embedding", *["inputs"] * study.plots_inputs}
    if study.deploys:
        assert all(int(row[-1].replace(",", "")) > 0 for row in rows)


def test_a_study_runs_only_what_it_lacks(manifest, tmp_path, monkeypatch):
    first = run_trials(two_alphas(), manifest, 1, tmp_path)
    next(tmp_path.glob("*.npz")).unlink()
    run_trial, trials = runner.run_trial, []
    monkeypatch.setattr(runner, "run_trial", lambda *job: trials.append(job) or run_trial(*job))
    assert same_results(first, run_trials(two_alphas(), manifest, 1, tmp_path))
    assert len(trials) == 1


def test_a_dask_cluster_gives_the_same_results(manifest, tmp_path):
    local = run_trials(two_alphas(), manifest, 1, tmp_path / "local")
    with LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        remote = run_trials(two_alphas(), manifest, 1, tmp_path / "dask", scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks >= len(remote)
    assert same_results(local, remote)


def test_an_unknown_study_lists_the_known_ones():
    with pytest.raises(InputError, match="six-way"):
        plan_study("table-3", StudySize.SHORT)


@pytest.mark.parametrize("name", OVERSAMPLERS)
def test_oversampling_levels_the_classes_with_new_examples_of_the_right_kind(name):
    labels = np.array([0] * 40 + [1] * 5)
    features = np.random.default_rng(0).normal(60 * labels[:, None] - 30, 5, (45, 32)).astype(np.int8)
    levelled = oversampled(Examples(features.reshape(45, 1, 32, 1), labels), name, seed=0)
    rare = levelled.features[levelled.labels == 1]
    assert len(rare) == 40
    assert len(np.unique(rare, axis=0)) > 20
    assert rare.mean() == pytest.approx(30, abs=5)


def leaks(case, data_dir):
    """Whether any fold has a stretch of signal on both sides, and whether any has a bearing."""
    context = SourceContext("image", case.labels, read_manifest(data_dir), seed=0)
    signal = bearing = False
    for fold in case.folds:
        starts_s, specimens = defaultdict(list), set()
        for item in (
            item for source in (*fold.data, *fold.other) for item in source.labelled_windows(context)
        ):
            starts_s[item.entry.path].append(item.window.start_s)
            specimens.add(item.entry.specimen)
        for item in (
            item
            for test in fold.tests.values()
            for source in test
            for item in source.labelled_windows(context)
        ):
            apart_s = np.abs(np.array(starts_s[item.entry.path]) - item.window.start_s)
            signal |= bool(np.any(apart_s < len(item.window.samples) / SAMPLE_RATE_HZ))
            bearing |= item.entry.specimen in specimens
    return signal, bearing


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (cases.hit_speeds(cases.PAPER_SPLIT), (True, True)),
        (cases.uestc_speeds(cases.STRETCH_SPLIT), (False, True)),
        (cases.cwru_to_uestc(cases.STRETCH_SPLIT), (False, True)),
        (cases.hit_held_out_severity(), (False, False)),
        (cases.cwru_held_out_bearings(), (False, False)),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_a_protocol_leaks_only_what_it_says(case, expected, data_dir):
    assert leaks(case, data_dir) == expected
