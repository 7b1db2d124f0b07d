import faulthandler
import os
import signal
import threading
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

REAL_DATA = os.environ.get("TINYBEARING_DATA")

TERMINAL_STDERR = pytest.StashKey[int]()


def pytest_configure(config):
    config.stash[TERMINAL_STDERR] = os.dup(2)
    # A run in a shell's background ignores Ctrl-C, and so would the programs that the tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.register_at_fork(after_in_child=end_with_parent)


def end_with_parent():
    """A forked child holds its worker's pipe to xdist open, which would hide that the worker has died."""
    parent = os.getppid()

    def watch():
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.get_closest_marker("soak"):
        faulthandler.cancel_dump_traceback_later()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item):
    """pytest lifts the time limit when a test fails, which is when a teardown is most likely to stick."""
    if limit_s := float(item.config.getini("faulthandler_timeout")):
        faulthandler.dump_traceback_later(limit_s, exit=True, file=item.config.stash[TERMINAL_STDERR])


def pytest_terminal_summary(terminalreporter):
    if not REAL_DATA:
        terminalreporter.write_line(
            "TINYBEARING_DATA is not set, so the tests ran on simulated signals only."
        )


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real recordings, with its manifest.csv."""
    if not REAL_DATA:
        pytest.skip("needs real recordings: set TINYBEARING_DATA")
    folder = Path(REAL_DATA).resolve()
    assert (folder / "manifest.csv").is_file(), f"TINYBEARING_DATA has no manifest.csv: {folder}"
    return folder
