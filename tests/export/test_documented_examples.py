"""The examples of docs/export.md, run as they stand on the page."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.compiler.built_graphs import Builder, saved
from tests.compiler.oracle import probing_inputs
from tests.compiler.targets import CHIP
from tinybearing.toolchain import firmware_dir
from tinybearing_compiler import compile_network, toolchain
from tinybearing_compiler.backends import ENGINES, library_folders
from tinybearing_compiler.cycle_model.processor import Processor
from tinybearing_compiler.graph import reference

PAGE = Path(__file__).parents[2] / "docs/export.md"
GRAPH = Builder(49, 10, 1).conv(8, (3, 3), 2).hard_swish().depthwise().dense(12).graph()


def example(language, marker):
    (found,) = [
        text
        for text in re.findall(rf"```{language}\n(.*?)```", PAGE.read_text(), re.DOTALL)
        if marker in text
    ]
    return found


@pytest.fixture
def keywords(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return saved(GRAPH, tmp_path / "keywords.tflite")


def test_the_export_example_builds_firmware(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(example("python", "from tinybearing_export import"), {})
    flash_bytes = int(capsys.readouterr().out)
    assert (tmp_path / "build/export/firmware.bin").stat().st_size == flash_bytes


def test_the_compiler_example_writes_prefixed_sources_and_prints_their_cost(keywords, capsys):
    names = {}
    exec(example("python", "compile_network("), names)
    assert "void kws_network_run(" in Path("build/kws/kws_network.h").read_text()
    assert capsys.readouterr().out.split()[0] == str(names["network"].cost.cycles)


@pytest.mark.parametrize("engine", ENGINES)
def test_the_c_and_cmake_examples_build_a_program_that_gives_the_references_answer(engine, keywords):
    compile_network(keywords, "network", CHIP, engine=engine)
    Path("classify.c").write_text(example("c", "classify("))
    Path("CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.20)
        project(example C ASM)
        add_executable(your_firmware classify.c)
        target_compile_options(your_firmware PRIVATE -O2 -ffunction-sections)
        target_link_options(your_firmware PRIVATE -nostartfiles -Wl,--gc-sections,--entry=classify
            -Wl,-Ttext-segment=0x08000000 -Wl,-Tbss=0x20000000)
        {example("cmake", "tb_network.cmake")}""")
    settings = library_folders() | {
        "CMAKE_TOOLCHAIN_FILE": firmware_dir() / "arm-gcc.cmake",
        "CMAKE_MAKE_PROGRAM": toolchain.program("ninja"),
    }
    cmake = toolchain.program("cmake")
    subprocess.run(
        [cmake, "-GNinja", "-B", "build", *(f"-D{k}={v}" for k, v in settings.items())], check=True
    )
    subprocess.run([cmake, "--build", "build"], check=True)

    processor, values = Processor(Path("build/your_firmware")), probing_inputs(GRAPH.input)[0]
    processor.write(buffer := processor.allocate(values.size), values.tobytes())
    answer = processor.read(processor.call("classify", buffer), GRAPH.output.size)
    assert answer == reference.run(GRAPH, values).tobytes()


def test_cmake_asks_for_the_librarys_folder_where_the_engine_needs_one(keywords):
    compile_network(keywords, "network", CHIP, engine="cmsis-nn")
    result = subprocess.run(
        [toolchain.program("cmake"), "-P", "network/tb_network.cmake"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode != 0
    assert "-DCMSIS_NN_DIR=FOLDER" in result.stderr
