import json
import re

import pytest
from click.testing import CliRunner

from tests.compiler.built_graphs import Builder
from tests.compiler.oracle import tflite_micro_outputs
from tests.export.random_models import random_model
from tinybearing_cli.bench import command
from tinybearing_compiler.errors import JobError
from tinybearing_compiler.graph import reference
from tinybearing_compiler.tflite_writer import write_tflite
from tinybearing_export.bench.figures import least_arena_bytes, rewrite_table

COST_KEYS = {"cycles", "instructions", "flash_bytes", "ram_bytes"}


def bench(path, *options):
    return CliRunner().invoke(command, [str(path), *options])


@pytest.fixture
def plain_tflite(tmp_path):
    graph = Builder(8, 8, 3).conv(8, (3, 3), relu=False).hard_swish().depthwise().dense(4).graph()
    (tmp_path / "plain.tflite").write_bytes(write_tflite(graph, {}))
    return tmp_path / "plain.tflite"


def test_a_plain_tflite_gets_both_engines_and_no_front_end(plain_tflite):
    report = json.loads(bench(plain_tflite, "--json").stdout)
    assert report["bit_exact"] is True
    assert report["macs"] == 8 * 8 * 8 * (27 + 9 + 4)
    assert not {"front_end", "cpu_percent"} & set(report)
    for engine in ("cmsis-nn", "tuned"):
        total = report["network"][engine]
        assert set(total) == COST_KEYS
        assert 0 < total["cycles"] - sum(layer[engine]["cycles"] for layer in report["layers"]) < 30


def test_the_table_has_a_row_for_each_group_of_layers(plain_tflite):
    text = bench(plain_tflite).stdout
    for row in ("Conv+HardSwish 8x8x3 to 8x8x8", "Depthwise 8x8x8", "FullyConnected", "bit-exact: yes"):
        assert row in text


def test_an_operator_that_the_library_lacks_gets_no_ratio(tmp_path):
    graph = Builder(4, 4, 8).hard_swish().conv(8).graph()
    (tmp_path / "net.tflite").write_bytes(write_tflite(graph, {}))
    text = bench(tmp_path / "net.tflite").stdout
    assert re.search(r"HardSwish 4x4x8 to 4x4x8 +same .*\n Conv 4x4x8 to 4x4x8 +[\d.]+x", text)
    assert "CMSIS-NN lacks this operator" in text


def test_the_interpreters_arena_is_the_least_that_it_accepts(capfd):
    graph = Builder(8, 8, 3).conv(8, (3, 3)).depthwise().dense(4).graph()
    least_bytes, content = least_arena_bytes(graph), write_tflite(graph, {})
    assert capfd.readouterr().err == ""
    tflite_micro_outputs(content, [], least_bytes)
    with pytest.raises(RuntimeError, match="allocate"):
        tflite_micro_outputs(content, [], least_bytes - 16)


def test_a_model_gets_its_front_end_and_its_share_of_the_cpu(tmp_path):
    model = random_model("spectrum")
    (tmp_path / "model.tflite").write_bytes(model.tflite)
    report = json.loads(bench(tmp_path / "model.tflite", "--json").stdout)
    assert report["bit_exact"] is True
    assert set(report["front_end"]["cmsis-dsp"]) == set(report["front_end"]["tuned"]) == COST_KEYS
    parts = report["front_end"]["tuned"]["cycles"] + report["network"]["tuned"]["cycles"]
    window_cycles = 168e6 * model.view.window_samples / model.view.sample_rate_hz
    assert parts < report["cpu_percent"] / 100 * window_cycles < 3 * parts


def test_a_difference_from_the_reference_fails_the_job(plain_tflite, monkeypatch):
    run_all = reference.run_all
    monkeypatch.setattr(reference, "run_all", lambda graph, values: run_all(graph, ~values))
    result = bench(plain_tflite, "--json")
    assert json.loads(result.stdout)["bit_exact"] is False
    assert isinstance(result.exception, JobError)
    assert "differs from the reference at layer 'layer0'" in str(result.exception)


def test_only_the_table_of_a_page_is_rewritten(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("before\n<!-- figures -->\nold\n<!-- end of figures -->\nafter\n")
    rewrite_table(page, {"a": {"cycles": "1"}, "b": {"cycles": "2", "flash": "3"}})
    table = "|  | a | b |\n| --- | ---: | ---: |\n| cycles | 1 | 2 |\n| flash |  | 3 |\n"
    assert page.read_text() == f"before\n<!-- figures -->\n{table}<!-- end of figures -->\nafter\n"
