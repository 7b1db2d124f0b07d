import json

import pytest

from tinybearing.analysis.diagnosis import judge_recording
from tinybearing.datasets.manifest import read_manifest
from tinybearing.machine import Machine
from tinybearing.model import load_model
from tinybearing.recordings import ReadOptions, read_recording
from tinybearing_cli.main import commands, run
from tinybearing_compiler.errors import InputError
from tinybearing_train.recipe import Recipe, load_recipe
from tinybearing_train.studies.study import StudySize
from tinybearing_train.training import train

SHIPPED = ("image-cwru", "spectrum-cwru")
RECIPE = """\
view = "spectrum"
labels = ["healthy", "inner", "outer", "ball"]

[[data]]
where = { dataset = ["cwru"] }
stretch = [0.0, 0.6]
hop_s = 0.05

[[test]]
where = { dataset = ["cwru"] }
stretch = [0.6, 1.0]
hop_s = 0.04

[teacher]
network = "spectrum-teacher"
width = 0.0625
epochs = 4
learning_rate = 0.01
schedule = "one-cycle"

[student]
network = "spectrum-student"
width = 0.0625
epochs = 8
learning_rate = 0.01
schedule = "one-cycle"
losses = { classification = 0.5, distillation = 0.5 }
"""


def test_the_command_makes_a_model_that_diagnoses(manifest_path, manifest, tmp_path, capsys):
    recipe, out = tmp_path / "recipe.toml", tmp_path / "models" / "model.onnx"
    recipe.write_text(RECIPE)
    with pytest.raises(SystemExit) as ending:
        run(
            commands,
            "tinybearing",
            ["train", str(recipe), "--data", str(manifest_path), "--out", str(out), "--json"],
        )
    metrics = json.loads(capsys.readouterr().out)
    assert ending.value.code == 0
    assert metrics["held_out"]
    assert metrics["int8_accuracy"] >= max(0.95, metrics["float_accuracy"] - 0.005)
    assert list(out.parent.iterdir()) == [out]

    model = load_model(out)
    assert model.info.provenance["datasets"] == ["cwru"]
    for entry in (entry for entry in manifest if entry.dataset == "cwru"):
        assert judge_recording(model, entry.read(), Machine()).summary.verdict == entry.label


@pytest.mark.parametrize(
    ("name", "datasets"), [("paderborn", ["paderborn"]), ("cwru-to-uestc", ["cwru", "uestc"])]
)
def test_a_papers_recipe_runs_in_miniature(name, datasets, manifest, tmp_path):
    recipe = load_recipe(name)
    stages = {role: StudySize.QUICK.resize(getattr(recipe, role), {}) for role in ("teacher", "student")}
    metrics = train(recipe.replace(**stages), manifest, tmp_path / "model.onnx")
    assert tuple(metrics.int8_recall) == recipe.labels
    assert load_model(tmp_path / "model.onnx").info.provenance["datasets"] == datasets


def test_a_file_that_is_no_model_is_never_overwritten(manifest, manifest_path):
    with pytest.raises(InputError, match=r"must end in \.onnx"):
        train(load_recipe("cwru-to-uestc"), manifest, manifest_path)


def test_a_label_with_no_examples_is_refused(manifest, tmp_path):
    recipe = load_recipe("cwru-to-uestc")
    with pytest.raises(InputError, match="no window labelled cage"):
        train(recipe.replace(labels=(*recipe.labels, "cage")), manifest, tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_was_made_by_its_recipe(name):
    assert Recipe.model_validate(load_model(name).info.provenance["recipe"]) == load_recipe(name)


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.parametrize(
    ("number", "rate_hz", "verdict"),
    [(130, 12_000, "outer"), (105, 12_000, "inner"), (97, 48_000, "healthy")],
)
def test_a_shipped_model_names_cwru_originals(name, number, rate_hz, verdict, data_dir):
    options = ReadOptions(rate_hz, channel=f"X{number:03}_DE_time")
    recording = read_recording(data_dir / "originals" / "cwru" / f"{number}.mat", options)
    assert judge_recording(load_model(name), recording, Machine()).summary.verdict == verdict


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_does_not_take_the_48_khz_recorder_for_health(name, data_dir):
    model = load_model(name)
    entries = [e for e in read_manifest(data_dir) if e.dataset == "cwru" and e.options.rate_hz == 48_000]
    assert len(entries) > 10
    for entry in entries:
        verdict = judge_recording(model, entry.read(), Machine()).summary.verdict
        assert (verdict == "healthy") == (entry.label == "healthy"), entry.path.name
