from dataclasses import replace

import pytest

from tinybearing_compiler import toolchain
from tinybearing_compiler.errors import InputError, JobError


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TINYBEARING_CACHE", str(tmp_path))
    return tmp_path


def test_the_cmsis_sources_are_found():
    assert (toolchain.cmsis_nn_dir() / "Include/arm_nnfunctions.h").is_file()
    assert (toolchain.cmsis_core_dir() / "core_cm4.h").is_file()
    assert (toolchain.cmsis_dsp_dir() / "Include/arm_math.h").is_file()


def test_a_missing_program_is_told_with_its_install_command(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(JobError, match="apt-get install gcc-arm-none-eabi libnewlib-arm-none-eabi"):
        toolchain.arm_gcc()


def test_a_users_own_cmsis_nn_is_used_or_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("CMSIS_NN_DIR", str(tmp_path))
    with pytest.raises(InputError, match="CMSIS_NN_DIR"):
        toolchain.cmsis_nn_dir()
    (tmp_path / "Include").mkdir()
    (tmp_path / "Include/arm_nnfunctions.h").touch()
    assert toolchain.cmsis_nn_dir() == tmp_path


def test_a_download_with_the_wrong_hash_is_not_used(empty_cache, monkeypatch):
    monkeypatch.setattr(toolchain, "CMSIS_NN", replace(toolchain.CMSIS_NN, sha256="0" * 64))
    with pytest.raises(JobError, match="wrong SHA-256"):
        toolchain.cmsis_core_dir()
    assert not (empty_cache / toolchain.CMSIS_NN.folder_name).exists()


def test_an_interrupted_fetch_starts_again(empty_cache):
    leftover = empty_cache / toolchain.CMSIS_NN.folder_name / "half-written"
    leftover.parent.mkdir()
    leftover.touch()
    assert (toolchain.cmsis_core_dir() / "core_cm4.h").is_file()
    assert not leftover.exists()
