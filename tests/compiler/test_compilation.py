"""`compile_network`, from a file to sources that link and run."""

import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.compiler.built_graphs import Builder, saved
from tests.compiler.onnx_models import NETWORKS, float_model, quantized
from tests.compiler.oracle import probing_inputs, tflite_micro_outputs
from tests.compiler.targets import CHIP
from tinybearing_compiler import InputError, compile_network
from tinybearing_compiler.backends import ENGINES, backend_for
from tinybearing_compiler.code_generation import generate_code
from tinybearing_compiler.cycle_model.processor import Processor
from tinybearing_compiler.cycle_model.program import build_program
from tinybearing_compiler.tflite_writer import write_tflite

# Each has a table, for which even the cmsis-nn engine writes assembly.
FIRST = Builder(8, 8, 3).conv(8, (3, 3)).hard_swish().depthwise().dense(4).graph()
SECOND = Builder(6, 6, 2).conv(4, (3, 3)).hard_swish().dense(7).graph()


@pytest.fixture
def network(tmp_path):
    return saved(FIRST, tmp_path / "first.tflite")


def modules_after(*statements):
    script = "\n".join(["import sys, pathlib", *statements, "print(*sys.modules)"])
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
        .stdout.decode()
        .split()
    )


def test_the_result_describes_the_sources_that_were_written(network, tmp_path):
    compiled = compile_network(str(network), str(tmp_path / "out"), CHIP)
    assert set(compiled.files) == set((tmp_path / "out").iterdir())
    names = {"tb_network.h", "tb_network.c", "tb_network_kernels.S", "tb_network.cmake"}
    assert {path.name for path in compiled.files} == names
    assert (
        f"#define TB_NETWORK_ARENA_BYTES {compiled.arena_bytes}\n"
        in (tmp_path / "out/tb_network.h").read_text()
    )
    assert (compiled.input.shape, compiled.output.shape, compiled.macs) == ((1, 8, 8, 3), (1, 4), FIRST.macs)
    assert [layer.operators for layer in compiled.layers] == [
        ("Conv", "HardSwish"),
        ("Depthwise",),
        ("FullyConnected",),
    ]
    assert 0 < compiled.cost.cycles - sum(layer.cycles for layer in compiled.layers) < 30
    assert compiled.onnx_runtime is None


def test_an_onnx_file_is_also_held_to_onnx_runtime(tmp_path):
    path = quantized(float_model(*NETWORKS["signal"]), tmp_path / "signal.onnx")
    assert compile_network(path, tmp_path / "out", CHIP).onnx_runtime.tensors > 1


@pytest.mark.parametrize("engine", ENGINES)
def test_two_networks_link_into_one_program_and_each_gives_its_own_answers(engine, tmp_path):
    graphs, out = {"tb": FIRST, "kws2_layer1": SECOND}, tmp_path / "out"
    caller = "#include <string.h>\n"
    for prefix, graph in graphs.items():
        compile_network(saved(graph, tmp_path / "net.tflite"), out, CHIP, engine=engine, prefix=prefix)
        name, macro = f"{prefix}_network", f"{prefix.upper()}_NETWORK"
        caller += f"""#include "{name}.h"
            int8_t *{prefix}_answer(const int8_t *input) {{
                static _Alignas(4) int8_t arena[{macro}_ARENA_BYTES];
                memcpy(arena + {macro}_INPUT_OFFSET, input, {macro}_INPUT_BYTES);
                {name}_run(arena);
                return arena + {macro}_OUTPUT_OFFSET;
            }}\n"""
    files = {path.name: path.read_text() for path in out.iterdir()} | {"caller.c": caller}
    backend, entries = backend_for(engine), [f"{prefix}_answer" for prefix in graphs]
    processor = Processor(
        build_program(files, entries, backend.sources, backend.include_dirs, ["-O2", "-Werror"])
    )

    for entry, graph in zip(entries, graphs.values(), strict=True):
        inputs, buffer = probing_inputs(graph.input), processor.allocate(graph.input.size)
        for values, expected in zip(
            inputs, tflite_micro_outputs(write_tflite(graph, {}), inputs), strict=True
        ):
            processor.write(buffer, values.tobytes())
            assert processor.read(processor.call(entry, buffer), expected.size) == expected.tobytes()


@pytest.mark.parametrize("engine", ENGINES)
def test_the_prefix_changes_every_name_and_no_cost(engine, network, tmp_path):
    usual = compile_network(network, tmp_path / "usual", CHIP, engine=engine)
    named = compile_network(network, tmp_path / "named", CHIP, engine=engine, prefix="v2_net3")
    for path in named.files:
        assert not re.search("tb_", path.name + path.read_text(), re.IGNORECASE)
    assert named.cost.instructions == usual.cost.instructions
    assert [layer.flash_bytes for layer in named.layers] == [layer.flash_bytes for layer in usual.layers]
    assert all(layer.flash_bytes for layer in named.layers)


@given(
    st.sampled_from(["", "2fast", "a-b", "a b", "../up", "kws\n", "größe", "a;b", "a*/"])
    | st.text(max_size=4)
)
def test_a_prefix_is_taken_only_if_it_is_a_c_identifier(prefix):
    graph = Builder(4).hard_swish().graph()
    if prefix.isascii() and prefix.isidentifier():
        assert all(
            name.startswith(f"{prefix}_network") for name in generate_code(graph, CHIP, prefix=prefix).files
        )
    else:
        with pytest.raises(InputError, match=r"\A`prefix` must be a C identifier[^\n]*\Z"):
            generate_code(graph, CHIP, prefix=prefix)


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ({"engine": "tunde"}, "`engine` must be one of tuned, cmsis-nn, not 'tunde'"),
        ({"engine": "thumb2"}, "`engine` must be one of"),
        ({"optimize": "small"}, "`optimize` must be one of speed, size, not 'small'"),
        ({"prefix": "../kws"}, "`prefix` must be a C identifier"),
    ],
)
def test_a_mistyped_argument_is_refused_and_nothing_is_written(argument, message, network, tmp_path):
    with pytest.raises(InputError, match=message):
        compile_network(network, tmp_path / "out", CHIP, **argument)
    assert list(tmp_path.iterdir()) == [network]


@pytest.mark.parametrize("field", [{"clock_hz": 0}, {"flash_wait_states": -1}])
def test_an_impossible_target_is_refused(field):
    with pytest.raises(InputError, match="a target needs"):
        replace(CHIP, **field)


def test_code_that_overflows_the_targets_flash_is_refused_though_its_weights_fit(network, tmp_path):
    weight_bytes = sum(layer.constant_bytes for layer in FIRST.layers)
    with pytest.raises(InputError, match=r"bytes of flash, [\d,]+ more than is free; layer 'layer3'"):
        compile_network(network, tmp_path / "out", replace(CHIP, flash_bytes=weight_bytes))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("engine", ENGINES)
def test_more_wait_states_cost_more_cycles(engine, network, tmp_path):
    targets = [replace(CHIP, flash_wait_states=states) for states in (0, 2, 5)]
    cycles = [compile_network(network, tmp_path, target, engine=engine).cost.cycles for target in targets]
    assert (np.diff(cycles) > 0).all()


def test_compiling_again_removes_stale_assembly_and_no_other_file(tmp_path):
    path = saved(Builder(4, 4, 4).conv(4).graph(), tmp_path / "model.tflite")
    assert tmp_path / "tb_network_kernels.S" in compile_network(path, tmp_path, CHIP).files
    compiled = compile_network(path, tmp_path, CHIP, engine="cmsis-nn")
    assert set(tmp_path.iterdir()) == {path, *compiled.files}
    assert not list(tmp_path.glob("*.S"))


def test_a_missing_file_or_an_unusable_folder_is_refused(network, tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*missing\.onnx"):
        compile_network(tmp_path / "missing.onnx", tmp_path, CHIP)
    with pytest.raises(InputError, match="cannot write the sources"):
        compile_network(network, network / "out", CHIP)


def test_the_package_its_errors_and_the_engine_names_load_no_numpy():
    loaded = modules_after(
        "from tinybearing_compiler import InputError, Target",
        "from tinybearing_compiler.backends import ENGINES",
    )
    assert "tinybearing_compiler.backends" in loaded
    assert "numpy" not in loaded


def test_reading_one_format_loads_neither_the_other_nor_a_back_end(network, tmp_path):
    onnx_file = quantized(float_model(*NETWORKS["signal"]), tmp_path / "signal.onnx")
    for library, path in {"tflite": network, "onnx": onnx_file}.items():
        loaded = modules_after(
            "from tinybearing_compiler.importers import read_network",
            f"read_network(pathlib.Path({str(path)!r}))",
        )
        assert loaded & {"onnx", "tflite", "onnxruntime", "tinybearing_compiler.backends"} == {library}
