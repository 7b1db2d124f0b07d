import json

import numpy as np
import pytest

from tinybearing.analysis.evaluation import score
from tinybearing.datasets.manifest import write_manifest
from tinybearing.simulator import simulate
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_cli.evaluate import command
from tinybearing_compiler.errors import InputError


@pytest.fixture
def rows(tmp_path):
    """The last row's label is wrong, and the one before it has none."""
    conditions = [
        ("healthy", "healthy"),
        ("inner", "inner"),
        ("outer", "outer"),
        ("ball", ""),
        ("outer", "healthy"),
    ]
    for index, (condition, _) in enumerate(conditions):
        np.save(tmp_path / f"{index}.npy", simulate(condition, seconds=2, seed=index))
    shared = {"dataset": "[pump]", "rpm": 1796, "bearing": "6205", "sample_rate_hz": SAMPLE_RATE_HZ}
    return [{"file": f"{index}.npy", "label": label, **shared} for index, (_, label) in enumerate(conditions)]


@pytest.fixture
def evaluate(tmp_path, capsys):
    def evaluate(rows, *options):
        write_manifest(tmp_path / "manifest.csv", rows)
        command.main([str(tmp_path / "manifest.csv"), *options], standalone_mode=False)
        return capsys.readouterr().out

    return evaluate


def test_scores_the_model_beside_the_classical_method(evaluate, rows):
    result = json.loads(evaluate(rows, "--json"))
    scores = result["datasets"]["[pump]"]
    assert scores["recall"] == {"healthy": 0.5, "inner": 1, "outer": 1}
    assert scores["confusion"]["healthy"] == {"healthy": 1, "outer": 1}
    assert scores["false_alarm_rate"] == 0.5
    assert scores["balanced_accuracy"] == result["mean"]["balanced_accuracy"] == pytest.approx(2.5 / 3)
    assert scores["classical"]["recall"] == scores["recall"]
    assert not scores["seen_in_training"]


def test_several_processes_give_the_same_result(evaluate, rows):
    assert evaluate(rows * 8, "--json", "--jobs", "2") == evaluate(rows * 8, "--json", "--jobs", "1")


def test_the_table_marks_a_dataset_that_the_model_was_trained_on(evaluate, rows):
    text = evaluate([*rows, rows[0] | {"dataset": "cwru"}], "--model", "image-cwru")
    assert "cwru *" in text
    assert "[pump]" in text and "[pump] *" not in text


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"file": "lost.npy"}, "lost.npy"),
        ({"rpm": "", "sample_rate_hz": 4e4}, "0.npy.*rpm"),
        ({"sample_rate_hz": 1e6}, "0.npy.*short"),
    ],
)
def test_a_bad_row_is_named(evaluate, rows, change, named):
    with pytest.raises(InputError, match=named):
        evaluate([*rows, rows[0] | change])


def test_anything_but_the_right_name_is_a_miss_or_a_false_alarm():
    pairs = [("healthy", "no-verdict"), ("healthy", "healthy"), ("ball", "unknown"), ("inner", "inner")]
    scores = score([*pairs, ("stopped", "stopped")])
    assert scores.false_alarm_rate == 0.5
    assert (scores.balanced_accuracy, scores.balanced_accuracy_without_ball) == (0.5, 0.75)
    assert scores.confusion["stopped"] == {"stopped": 1}


def test_the_shares_count_alarms_and_try_each_plain_fault_with_mistakes(evaluate, rows):
    result = json.loads(evaluate(rows, "--json"))
    shares, classical = result["shares"], result["shares"].pop("classical")
    assert shares == {
        "race_faults_alarmed": 1,
        "faults_named": 1,
        "good_alarmed": 0.5,
        "good_called_healthy": 0.5,
        "mistaken_faults_called_healthy": 0,
        "faults_found_without_bearing": 1,
    }
    assert classical["faults_found_without_bearing"] == 0 < classical["mistaken_faults_called_healthy"]
    assert [row["severity"] == "none" for row in result["recordings"]] == [True, False, False, False]
    assert "race faults named and alarmed" in evaluate(rows)
