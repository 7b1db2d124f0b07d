"""Compiles the application and the fake board for this machine."""

import os
from functools import cache
from pathlib import Path

from tests.firmware.host_build import CORE, SANITIZED, build
from tinybearing_compiler import c_text
from tinybearing_export.sources import decision, protocol, tables
from tinybearing_export.sources import model as model_source

HERE = Path(__file__).parent
ARENA_OUTPUT_OFFSET = 64


def build_application(model, flags, extra_sources=(), compiler="gcc"):
    network = {
        "ARENA_BYTES": model.graph.input.size,
        "INPUT_OFFSET": 0,
        "INPUT_BYTES": model.graph.input.size,
        "OUTPUT_OFFSET": ARENA_OUTPUT_OFFSET,
        "OUTPUT_BYTES": model.graph.output.size,
    }
    defines = [c_text.define(f"TB_NETWORK_{name}", value) for name, value in network.items()]
    header = c_text.header("tb_network.h", *defines, "void tb_network_run(int8_t *arena);")
    sources = [*sorted(CORE.rglob("*.c")), HERE / "fake_board.c", *extra_sources]
    files = {"tb_network.h": header}
    for generator in (decision, model_source, protocol, tables):
        files |= generator.files(model)
    return build(files, sources, [HERE], [*flags, "-DTB_BUILD_ID=0x1234u"], compiler)


@cache
def application_library(model):
    flags = SANITIZED if "libasan" in os.environ.get("LD_PRELOAD", "") else ["-O1"]
    return build_application(model, [*flags, "-shared", "-fPIC"])
