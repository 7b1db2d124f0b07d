"""The real firmware in Renode, and real recordings for it."""

from contextlib import contextmanager

from tinybearing.bearings import bearing_orders
from tinybearing.machine import Machine
from tinybearing.recordings import ReadOptions, read_recording
from tinybearing_export.exporting import cached_export
from tinybearing_host.emulator import emulate
from tinybearing_host.monitor.plans import emulator_line
from tinybearing_host.monitor.session import Plan

CWRU_MACHINE = Machine.of(1796, bearing_orders("6205"))
CWRU_FILES = {"outer": (130, 12_000), "inner": (105, 12_000), "healthy": (97, 48_000)}


def cwru_path_and_options(data_dir, label):
    number, rate_hz = CWRU_FILES[label]
    return data_dir / f"originals/cwru/{number}.mat", ReadOptions(rate_hz, f"X{number:03}_DE_time", "g")


def cwru_recording(data_dir, label):
    return read_recording(*cwru_path_and_options(data_dir, label))


@contextmanager
def booted(model_name, engine="tuned", **options):
    """Yields the board and a plan for it. The plan names no model, so the board must hand over its own."""
    with emulate(cached_export(model_name, engine) / "firmware.elf", **options) as board:
        yield board, Plan(emulator_line(board.port), "emulator", reconnect_s=60)
