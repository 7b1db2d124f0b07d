"""The firmware's parsers under libFuzzer, ASan and UBSan."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.export.random_models import random_model
from tests.firmware.fake_board.build import build_application
from tests.firmware.host_build import SANITIZED
from tinybearing.protocol.frames import Frame, encode
from tinybearing.protocol.layout import pack
from tinybearing.protocol.messages import (
    TYPE_OF,
    Configure,
    Hello,
    Leave,
    Read,
    Region,
    Relearn,
    RunWindow,
    Watch,
    Write,
)
from tinybearing.protocol.settings import SETTINGS_VERSION, Settings
from tinybearing.simulator import EXAMPLE_MACHINE

GOOD_CHECKSUMS = 0x40  # See fuzz/requests.c.
SETTINGS = Settings(EXAMPLE_MACHINE)
RUN_WINDOW = RunWindow(EXAMPLE_MACHINE, 16_384, 0.001, 0, 0, 1)
REQUESTS = [
    Hello(),
    Read(0, Region.MODEL),
    Write(8, Region.STATE, b"state"),
    RUN_WINDOW,
    Watch(True),
    Leave(),
    Configure(SETTINGS),
    Relearn(),
]


def counted(head, payload):
    return bytes([*head, len(payload)]) + payload


SEEDS = {
    "frames": [encode(Frame(1, request)) for request in [*REQUESTS, Write(0, Region.SAMPLES, b"\1" * 1024)]],
    "requests": [
        *(counted([TYPE_OF[type(request)]], pack(request)) for request in REQUESTS),
        counted([TYPE_OF[RunWindow] | GOOD_CHECKSUMS], pack(RUN_WINDOW) + b"\0"),
        counted([TYPE_OF[RunWindow] | GOOD_CHECKSUMS], pack(RUN_WINDOW) + b"\1\xff\x7f\x80\x10"),
    ],
    "settings": [
        counted([1, 0, SETTINGS_VERSION], pack(SETTINGS))
        + counted([2, 0, 0], b"")
        + counted([0, 20, 0], b"\7")
    ],
}


@pytest.fixture(scope="module")
def fuzzer():
    targets = sorted((Path(__file__).parent / "fuzz").glob("*.c"))
    return build_application(random_model("orders"), [*SANITIZED, "-fsanitize=fuzzer"], targets, "clang")


def fuzz(fuzzer, target, folder, limit):
    for number, seed in enumerate(SEEDS[target]):
        (folder / f"seed{number}").write_bytes(seed)
    command = [
        fuzzer,
        limit,
        "-seed=1",
        "-max_len=2400",
        "-timeout=60",
        f"-artifact_prefix={folder}/",
        folder,
    ]
    environment = os.environ | {"FUZZ_TARGET": target}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr[-4000:]
    print(result.stderr.splitlines()[-1])
    first, last = (int(re.search(rf"{mark}.* ft: (\d+)", result.stderr)[1]) for mark in ("INITED", "DONE"))
    assert last > first, "the fuzzer reached nothing beyond its seeds"


@pytest.mark.parametrize(("target", "runs"), [("frames", 10_000), ("requests", 600), ("settings", 2000)])
def test_a_short_seeded_run_finds_nothing(fuzzer, tmp_path, target, runs):
    fuzz(fuzzer, target, tmp_path, f"-runs={runs}")


@pytest.mark.soak
@pytest.mark.parametrize("target", SEEDS)
def test_ten_minutes_find_nothing(fuzzer, tmp_path, target):
    fuzz(fuzzer, target, tmp_path, "-max_total_time=600")
