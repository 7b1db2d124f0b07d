"""The application's tests once more, with the fake board under ASan and UBSan."""

import os
import subprocess
import sys
from pathlib import Path

from tinybearing_compiler import toolchain

HERE = Path(__file__).parent


def test_the_application_overruns_nothing_and_relies_on_nothing_undefined():
    runtime = subprocess.check_output([toolchain.program("gcc"), "-print-file-name=libasan.so"], text=True)
    # ASan must be loaded before Python, which does not free everything at exit.
    environment = os.environ | {"LD_PRELOAD": runtime.strip(), "ASAN_OPTIONS": "detect_leaks=0"}
    tests = [HERE / "test_application.py", HERE / "test_settings_log.py"]
    command = [sys.executable, "-m", "pytest", "-qsx", "-p", "no:cacheprovider", "-k", "not cut", *tests]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-4000:]
