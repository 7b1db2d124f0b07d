"""Putting an export into a folder that may hold an earlier one, and the user's own files."""

import json
import signal
from pathlib import Path

import pytest

from tinybearing_compiler.errors import InputError
from tinybearing_export.publishing import BOOKKEEPING_FOLDER, publish

FIRST = {"model.tflite": "1", "firmware.elf": "1", "library/src/old.c": "1"}
SECOND = {"model.tflite": "2", "extra/new.c": "2"}


def folder_of(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and BOOKKEEPING_FOLDER not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in paths}


@pytest.fixture
def out(tmp_path):
    publish(folder_of(tmp_path / "first", FIRST), tmp_path / "out")
    return tmp_path / "out"


@pytest.fixture
def second(tmp_path):
    return folder_of(tmp_path / "second", SECOND)


def at_rename(number, monkeypatch, action):
    calls, rename = iter(range(1000)), Path.replace

    def counted(source, target):
        if next(calls) == number:
            action()
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", counted)


def test_stale_files_go_and_the_users_own_stay(out, second):
    own = {"notes.txt": "mine", "library/mine.c": "mine"}
    publish(second, folder_of(out, own))
    assert files_in(out) == SECOND | own
    assert not (out / "library/src").exists()


def test_a_users_file_of_the_same_name_is_never_replaced(out, second):
    folder_of(out, {"extra/new.c": "mine"})
    with pytest.raises(InputError, match=r"new\.c is not from an earlier export"):
        publish(second, out)
    assert files_in(out) == FIRST | {"extra/new.c": "mine"}


def test_an_exported_file_that_the_user_changed_is_kept_beside_the_new_one(out, second):
    publish(second, folder_of(out, {"model.tflite": "edited"}))
    (kept,) = out.glob("model.tflite.*.kept")
    assert files_in(out) == SECOND | {kept.name: "edited"}


def test_a_model_exported_into_its_own_folder_outlives_the_next_export(tmp_path, second):
    out = folder_of(tmp_path / "out", {"model.onnx": "trained"})
    publish(folder_of(tmp_path / "first", FIRST | {"model.onnx": "trained"}), out)
    publish(second, out)
    assert files_in(out) == SECOND | {"model.onnx": "trained"}


def test_a_list_that_names_files_elsewhere_removes_none(out, second, tmp_path):
    folder_of(tmp_path, {"precious": "1"})
    listed = json.loads((out / BOOKKEEPING_FOLDER / "files.json").read_text())
    (out / BOOKKEEPING_FOLDER / "files.json").write_text(json.dumps([*listed, ["../precious", listed[0][1]]]))
    publish(second, out)
    assert (tmp_path / "precious").exists()


@pytest.mark.parametrize("number", range(6))
def test_a_failure_at_any_rename_leaves_the_last_export_whole(number, out, second, monkeypatch):
    def fail():
        raise OSError(28, "No space left on device")

    at_rename(number, monkeypatch, fail)
    with pytest.raises(InputError, match="No space left"):
        publish(second, out)
    assert files_in(out) == FIRST


@pytest.mark.parametrize("number", range(6))
def test_ctrl_c_among_the_renames_waits_for_the_last(number, out, second, monkeypatch):
    at_rename(number, monkeypatch, lambda: signal.raise_signal(signal.SIGINT))
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        publish(second, out)
    signal.signal(signal.SIGINT, earlier)
    assert files_in(out) == SECOND
