"""The export's library folder, built alone with CMake as a user would, and run on the emulated Cortex-M4."""

import shutil
import subprocess

import numpy as np
import pytest

from tinybearing.decision import DECISION_BYTES, State
from tinybearing.model import load_model
from tinybearing.pipeline import judge
from tinybearing.simulator import EXAMPLE_MACHINE
from tinybearing.window import SAMPLE_RATE_HZ, Window, WindowFlags
from tinybearing_compiler import toolchain
from tinybearing_compiler.backends import ENGINES
from tinybearing_compiler.cycle_model.processor import Processor
from tinybearing_export.exporting import cached_export

BLOCK_SAMPLES = 500
G_PER_COUNT = 1 / 4096


def built_example(engine, folder):
    library = shutil.copytree(cached_export("default", engine) / "library", folder / "my project" / "monitor")
    assert not [path.name for path in library.rglob("*") if "board" in path.name or "protocol" in path.name]
    settings = {"CMAKE_C_COMPILER": toolchain.arm_gcc(), "CMAKE_MAKE_PROGRAM": toolchain.program("ninja")}
    settings["CMAKE_COMPILE_WARNING_AS_ERROR"] = "ON"
    if engine == "cmsis-nn":
        settings["CMSIS_NN_DIR"] = folder / "Arm's [library]"
        settings["CMSIS_NN_DIR"].symlink_to(toolchain.cmsis_nn_dir())
    configure = ["-G", "Ninja", "-S", "example", "-B", "build", *(f"-D{k}={v}" for k, v in settings.items())]
    for arguments in (configure, ["--build", "build"]):
        command = [toolchain.program("cmake"), *arguments]
        result = subprocess.run(command, cwd=library, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stdout + result.stderr
    return library / "build" / "example.elf"


@pytest.mark.parametrize("engine", ENGINES)
def test_the_example_raises_the_alarm_as_the_reference_does(tmp_path, engine):
    elf = built_example(engine, tmp_path)
    example, sensor = Processor(elf), Processor(elf)
    assert example.call("main") == 1
    assert example.read(int.from_bytes(example.read("last_verdict", 4), "little"), 6) == b"outer\0"

    model, state = load_model("default"), State()
    count = 10 * SAMPLE_RATE_HZ // BLOCK_SAMPLES
    blocks = [sensor.read(sensor.call("sensor_read_block"), 2 * BLOCK_SAMPLES) for _ in range(count)]
    stream, size = np.frombuffer(b"".join(blocks), "<i2"), model.view.window_samples
    for samples in stream[: len(stream) // size * size].reshape(-1, size):
        judgement, state = judge(
            model, Window(samples, G_PER_COUNT, WindowFlags.SCALE_IS_G), EXAMPLE_MACHINE, state
        )
    assert example.read("last_judgement", DECISION_BYTES) == judgement.decision.to_bytes(model.info.labels)
