"""The firmware's layering, from its #include lines. A module is X.c together with X.h."""

import re
from graphlib import CycleError, TopologicalSorter

import pytest

from tests.firmware.host_build import build
from tests.firmware.probe_board import driver_files
from tinybearing.toolchain import firmware_dir

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)', re.MULTILINE)


def module_graph(root):
    """The modules that each one includes. A header from outside `root` appears under its own name."""
    graph = {}
    for path in sorted(root.rglob("*.[chS]")):
        module = path.relative_to(root).with_suffix("").as_posix()
        included = {resolve(name, path, root) for name in INCLUDE.findall(path.read_text())}
        graph[module] = (graph.get(module, set()) | included) - {module}
    return graph


def resolve(name, includer, root):
    """As the compiler would: beside the including file first, then along the build's include path."""
    for folder in (includer.parent, root / "core", root):
        if (folder / name).is_file():
            return (folder / name).resolve().relative_to(root.resolve()).with_suffix("").as_posix()
    return name


def find_cycle(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def test_no_modules_include_one_another_in_a_cycle():
    graph = module_graph(firmware_dir())
    assert "core/app/requests" in graph["core/app/app"]
    assert find_cycle(graph) is None


@pytest.mark.parametrize("name", ["b.h", "app/b.h", "core/app/b.h", "../app/b.h"])
def test_a_cycle_through_a_source_file_is_found_however_the_header_is_named(tmp_path, name):
    app = tmp_path / "core/app"
    app.mkdir(parents=True)
    for file, text in {"a.h": "", "a.c": f'#include "{name}"', "b.h": '#include "app/a.h"'}.items():
        (app / file).write_text(text)
    assert set(find_cycle(module_graph(tmp_path))) == {"core/app/a", "core/app/b"}


def test_drivers_include_nothing_of_a_chip_or_a_board():
    graph = module_graph(firmware_dir())
    reached = {module for module in graph if module.startswith("drivers/")}
    while more := set().union(*(graph.get(module, ()) for module in reached)) - reached:
        reached |= more
    assert {"drivers/iis3dwb", "core/board"} <= reached
    assert {module.split("/")[0] for module in reached if module in graph} == {"drivers", "core"}


def test_drivers_compile_for_the_host_which_has_no_register_header():
    """This also covers the generated headers, and CMSIS."""
    headers = {name: text for name, text in driver_files().items() if name.endswith(".h")}
    sources = sorted((firmware_dir() / "drivers").glob("*.c"))
    assert (
        b"tb_iis3dwb_driver" in build(headers, sources, [firmware_dir()], ["-shared", "-fPIC"]).read_bytes()
    )
