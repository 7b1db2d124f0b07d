import shutil
import socket
from collections import Counter

import bearing_datasets
import numpy as np
import pytest
import torch
from bearing_datasets.sources import DownloadError

from tests.cli import published_files
from tinybearing.datasets.manifest import read_manifest
from tinybearing.datasets.public.rows import bearing_signals, plain_row
from tinybearing.model import load_model
from tinybearing_cli.data import command
from tinybearing_compiler.errors import InputError, JobError
from tinybearing_train.recipe import load_recipe, shipped_recipes
from tinybearing_train.sources.recordings import RecordingSource
from tinybearing_train.sources.source import SourceContext
from tinybearing_train.studies import cases
from tinybearing_train.training import train

IMS_HOURS = (0, 83, 84, 88, 89, 163)
IMS_MINUTES = (*(60 * hour for hour in IMS_HOURS), 10, 9820, 9830)


@pytest.fixture(scope="module", autouse=True)
def _offline():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("it went to the network"))
        yield


def data(name, out, downloads=None, *options):
    source = ["--from", str(downloads)] if downloads else []
    command.main([name, "--out", str(out), *source, *options], standalone_mode=False)
    return read_manifest(out)


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    folders = {
        name: tmp_path_factory.mktemp(name) for name in ("cwru", "hit_mfs", "uestc", "ims2", "paderborn")
    }
    published_files.write_cwru(folders["cwru"])
    published_files.write_hit(folders["hit_mfs"])
    published_files.write_uestc(folders["uestc"])
    published_files.write_ims(folders["ims2"], IMS_MINUTES)
    published_files.write_paderborn(folders["paderborn"])
    return folders


@pytest.fixture(scope="module")
def manifest(downloads, tmp_path_factory):
    out = tmp_path_factory.mktemp("data")
    return [data(name, out, folder) for name, folder in downloads.items()][-1]


def rows_of(entries, dataset):
    return [entry for entry in entries if entry.dataset == dataset]


def test_datasets_share_one_manifest_of_float32_arrays(manifest):
    counts = Counter(entry.dataset for entry in manifest)
    assert counts == {"cwru": 157 + 2 * 4, "hit_mfs": 21, "uestc": 16, "ims2": 4 * 8, "paderborn": 8}
    assert all(np.load(entry.path).dtype == np.float32 and entry.machine.configured for entry in manifest)


def test_the_shipped_paderborn_recipe_trains_on_it(manifest, tmp_path):
    torch.set_num_threads(1)
    recipe = load_recipe("paderborn")
    brief = {"epochs": 1, "steps_per_epoch": 2}
    recipe = recipe.replace(teacher=recipe.teacher.replace(**brief), student=recipe.student.replace(**brief))
    metrics = train(recipe, manifest, tmp_path / "paderborn.onnx")
    assert metrics.held_out and set(metrics.int8_recall) == set(recipe.labels)
    assert load_model(tmp_path / "paderborn.onnx").info.provenance["datasets"] == ["paderborn"]


def selections():
    for recipe in map(load_recipe, shipped_recipes()):
        yield from ((recipe.labels, source) for source in (*recipe.data, *recipe.other, *recipe.test))
    for case in (
        cases.uestc_speeds(cases.PAPER_SPLIT),
        cases.hit_speeds(cases.PAPER_SPLIT),
        cases.hit_held_out_severity(),
        cases.cwru_loads(),
        cases.cwru_held_out_bearings(),
        cases.cwru_to_uestc(cases.PAPER_SPLIT),
        cases.uestc_to_cwru_held_out_bearings(),
    ):
        for fold in case.folds:
            for sources in (fold.data, fold.other, *fold.tests.values()):
                yield from ((case.labels, source) for source in sources)


def test_recipes_and_studies_find_their_rows_under_labels_that_they_know(manifest):
    checked = 0
    for labels, source in selections():
        if isinstance(source, RecordingSource) and source.where.get("dataset") != ("adi_cbm",):
            paths = {path for path, _ in source.stretches(SourceContext("spectrum", labels, manifest, 0))}
            assert paths
            if source.label_column == "specimen":
                assert {entry.specimen for entry in manifest if entry.path in paths} == set(labels)
            checked += 1
    assert checked > 30


@pytest.mark.parametrize("dataset", ["cwru", "hit_mfs", "uestc", "ims2"])
def test_rows_are_named_as_in_the_real_manifest(manifest, data_dir, dataset):
    def names(entries):
        return {
            (entry.specimen, entry.label, entry.columns["condition"], round(entry.machine.orders.bpfo, 2))
            for entry in rows_of(entries, dataset)
        }

    real = read_manifest(data_dir)
    assert names(manifest) == names(real)
    assert list(manifest[0].columns) == list(real[0].columns)


def test_cwru_keeps_only_the_sensor_at_the_damaged_bearing(manifest):
    rows = rows_of(manifest, "cwru")
    assert {(entry.columns["sensor"], entry.columns["bearing"]) for entry in rows} == {
        ("DE", "6205-2RS"),
        ("FE", "6203-2RS"),
    }
    damaged = [entry for entry in rows if entry.label != "healthy"]
    assert all(f"k_{entry.columns['sensor']}_" in entry.path.name for entry in damaged)


def test_ims2_is_labelled_by_the_hour(manifest):
    def labels(specimen):
        return [entry.label for entry in manifest if entry.specimen == specimen]

    assert labels("ims2_b1") == ["healthy", "healthy", "", "", "outer", "outer", "stopped", "stopped"]
    assert labels("ims2_b2") == [*["healthy"] * 4, "", "", "stopped", "stopped"]


def test_volts_become_g_where_the_sensitivity_is_known(manifest):
    recording = rows_of(manifest, "uestc")[0].read()
    assert recording.g_per_unit == 1
    assert recording.samples().max() == pytest.approx(1 / 0.01022 / 9.80665)


def test_only_takes_some_of_the_files(downloads, tmp_path):
    entries = data("paderborn", tmp_path, downloads["paderborn"], "--only", "KA*")
    assert {entry.specimen for entry in entries} == {"paderborn_KA16"}


@pytest.mark.parametrize("name", ["manifest.csv", "hit_mfs/notes.txt"])
def test_a_users_files_are_never_replaced(downloads, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("file,label\nmine.wav,healthy\n")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(InputError, match="another `out`"):
        data("hit_mfs", tmp_path, downloads["hit_mfs"])
    assert sorted(tmp_path.rglob("*")) == before
    assert (tmp_path / name).read_text() == "file,label\nmine.wav,healthy\n"


def test_edits_to_the_manifest_are_kept_and_no_dataset_is_listed_twice(downloads, tmp_path):
    data("hit_mfs", tmp_path, downloads["hit_mfs"])
    edited = (tmp_path / "manifest.csv").read_bytes().replace(b"2 deg arc", b"slight").rstrip()
    (tmp_path / "manifest.csv").write_bytes(edited)
    assert len(data("uestc", tmp_path, downloads["uestc"])) == 21 + 16
    assert (tmp_path / "manifest.csv").read_bytes().startswith(edited)
    shutil.rmtree(tmp_path / "hit_mfs")
    with pytest.raises(InputError, match="lists hit_mfs already"):
        data("hit_mfs", tmp_path, downloads["hit_mfs"])


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("adi_cbm", "cwru", "has no 'adi_cbm'"),
        ("../cwru", "cwru", "Did you mean cwru"),
        ("cwru", "hit_mfs", "named as published, such as '100.mat'"),
        ("paderborn", "hit_mfs", "named as published, such as 'K001.rar'"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(downloads, tmp_path, name, source, message):
    with pytest.raises(InputError, match=message) as raised:
        data(name, tmp_path / "out", downloads[source])
    assert "\n" not in str(raised.value) and not (tmp_path / "out").exists()


def test_a_failed_download_is_a_failed_job(tmp_path, monkeypatch):
    def build(*_, **__):
        raise DownloadError("97.mat: no source could provide it\n  http: timed out")

    monkeypatch.setattr(bearing_datasets, "build", build)
    with pytest.raises(
        JobError, match=r"cannot get cwru: 97\.mat: no source could provide it http: timed out"
    ):
        data("cwru", tmp_path)


def signal(**cells):
    plain = {
        "recording_id": "1",
        "native_label": "A",
        "channel": "x",
        "fs": 25_600.0,
        "sensor_at_fault": False,
    }
    return {**plain, "fault_type": "normal", **cells}


@pytest.mark.parametrize(
    ("fault_type", "label"),
    [
        ("normal", "healthy"),
        ("unbalance+gear", "healthy"),
        ("rolling_element+misalignment", "ball"),
        ("inner+cage", "combined"),
        ("bearing", ""),
        ("unknown", ""),
    ],
)
def test_a_label_is_the_bearings(fault_type, label):
    assert plain_row("rig", signal(fault_type=fault_type)).label == label


def test_what_a_manifest_would_refuse_is_left_blank_or_out():
    row = plain_row(
        "rig", signal(speed_rpm=900.0, speed_profile="increasing", bearing_model="XYZ-1", bpfo=0.0)
    )
    assert (row.rpm, row.bearing, row.orders) == (None, "", None)
    assert bearing_signals([signal(fs=100.0), signal(quantity="current"), signal()]) == [signal()]
