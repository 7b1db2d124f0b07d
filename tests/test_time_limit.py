"""A test that crashes or sticks must fail the run, under this checkout's own pytest settings."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
LIMIT_S = 1
# Far longer than a run takes on a busy machine, and shorter than any of the sleeps below.
PATIENCE_S = 90

IMPORTS = "import ctypes, multiprocessing, os, time, pytest\n"
CRASH = """
def test_before(): pass
def test_it(): os.abort()
def test_after(): pass
"""
STUCK_IN_C_HOLDING_THE_GIL = """
def test_it(): ctypes.PyDLL(None).sleep(120)
"""
STUCK_ON_A_FORKED_CHILD = """
def test_it():
    child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[120])
    child.start()
    child.join()
"""
STUCK_AFTER_FAILING = """
def test_it(request):
    request.addfinalizer(lambda: time.sleep(120))
    assert False
"""


def run_tests(folder, source, *options):
    shutil.copy(TESTS / "conftest.py", folder)
    project = (TESTS.parent / "pyproject.toml").read_text()
    (folder / "pyproject.toml").write_text(re.sub(r"(?<=faulthandler_timeout = )\d+", str(LIMIT_S), project))
    (folder / "test_sample.py").write_text(IMPORTS + source)
    command = [sys.executable, "-m", "pytest", "-n", "2", "--dist", "loadfile", *options, "test_sample.py"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=PATIENCE_S)


@pytest.mark.parametrize(
    "source",
    [CRASH, STUCK_IN_C_HOLDING_THE_GIL, STUCK_ON_A_FORKED_CHILD, STUCK_AFTER_FAILING],
    ids=["crash", "in C", "on a child", "in teardown"],
)
def test_a_crashed_or_stuck_test_is_named_and_fails_the_run(source, tmp_path):
    finished = run_tests(tmp_path, source)
    assert finished.returncode == pytest.ExitCode.TESTS_FAILED
    assert "crashed while running 'test_sample.py::test_it'" in finished.stdout
    assert "replacing crashed worker" not in finished.stdout
    assert 'test_sample.py", line' in finished.stderr, "the stack must show where it was"


def test_a_soak_test_has_no_time_limit(tmp_path):
    source = f"@pytest.mark.soak\ndef test_it(): time.sleep({2 * LIMIT_S})"
    assert "1 passed" in run_tests(tmp_path, source, "-m", "soak").stdout
