"""The firmware's layering, from its #include lines. A module is X.c together with X.h."""

import re
from graphlib import CycleError, TopologicalSorter

import pytest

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
