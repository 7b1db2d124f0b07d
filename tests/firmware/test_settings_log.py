"""Settings and baseline in flash, through a power cut at every step of a write."""

import ctypes
import itertools
from dataclasses import replace
from pathlib import Path

import pytest

from tests.firmware.fake_board.board import BLANK_FLASH, FakeBoard
from tests.firmware.fake_board.models import always_says
from tests.firmware.test_application import RUNNING, SETTINGS, decision, learn, running_board, watch
from tinybearing.decision import Status
from tinybearing.levels import MachineClass
from tinybearing.machine import Machine
from tinybearing.model import load_model
from tinybearing.protocol.messages import Configure, Greeting, Refusal, RefusalCause, Relearn
from tinybearing.protocol.settings import Axis, Sensor, Settings

STORED_LOG = Path(__file__).parent / "stored" / "settings_log_v1.hex"
# The flash after the first release's firmware, with its default model, had learned `RUNNING`.
STORED_BASELINE = STORED_LOG.with_name("baseline_log_v1.hex")
FIRST_DEFAULT_MODEL = Path(__file__).parents[1] / "core" / "samples" / "orders-model-format-1.onnx"


def numbered(number):
    return replace(SETTINGS, tachometer_pulses=number)


def stored(board):
    greeting = board.greeting
    return greeting.settings, greeting.counters.learned_ranges


def after_each_cut(board, request):
    """Yields with the board just restarted after a cut in step 0, 1... of the request, until none is left."""
    flash = board.flash
    for steps in itertools.count():
        board.power_on(flash)
        board.set("fake_flash_steps_left", steps, ctypes.c_int32)
        board.ask(request)
        if not board.get("fake_power_failed", ctypes.c_bool):
            board.power_on()
            return
        board.power_on()
        yield


def fill_until_the_next_write_erases(board):
    for number in itertools.count(1):
        flash = board.flash
        if board.ask(Configure(numbered(number))).counters.erases:
            board.power_on(flash)
            return numbered(number - 1)


def test_a_new_board_has_the_defaults_and_writes_nothing_for_them():
    board = FakeBoard(always_says("healthy"))
    assert board.ask(Configure(Settings())).settings == Settings()
    assert board.flash == BLANK_FLASH


@pytest.mark.parametrize("write", ["first", "append", "erase"])
def test_a_cut_at_any_step_leaves_the_old_settings_or_the_new(write):
    board = FakeBoard(always_says("healthy"))
    old, ranges, new = Settings(), 0, numbered(999)
    if write != "first":
        board, old, ranges = running_board(), SETTINGS, 1
        learn(board)
    if write == "erase":
        old = fill_until_the_next_write_erases(board)
    cuts = 0
    for _ in after_each_cut(board, Configure(new)):
        cuts += 1
        assert stored(board) in [(old, ranges), (new, ranges)]
        board.ask(Configure(numbered(1000)))
        board.power_on()
        assert stored(board) == (numbered(1000), ranges)
    assert stored(board) == (new, ranges)
    assert cuts >= (800 if write == "erase" else 12)


def test_a_cut_while_the_baseline_is_written_harms_no_setting():
    board = running_board()
    learn(board)
    outcomes = {stored(board) for _ in after_each_cut(board, Relearn())}
    assert outcomes == {(SETTINGS, 1)}
    assert stored(board) == (SETTINGS, 0)


def test_erases_are_rare():
    board = FakeBoard(always_says("healthy"))
    for number in range(1, 1001):
        greeting = board.ask(Configure(numbered(number)))
    # 170 settings fill a fake sector, and the first two sectors start blank.
    assert greeting.counters.erases == 4
    board.power_on()
    assert board.greeting.settings == numbered(1000)


def test_flash_full_of_something_else_gives_the_defaults_and_is_taken_over():
    board = FakeBoard(always_says("healthy"), bytes(range(256)) * 64)
    assert board.greeting.settings == Settings()
    assert isinstance(board.ask(Configure(SETTINGS)), Greeting)
    board.power_on()
    assert board.greeting.settings == SETTINGS


def test_flash_that_takes_no_write_is_reported_and_the_old_settings_stay():
    board = running_board()
    board.set("fake_flash_worn", True, ctypes.c_bool)
    assert board.ask(Configure(numbered(5))) == Refusal(RefusalCause.FLASH_FAILED)
    assert (board.greeting.settings, board.greeting.counters.flash_failures) == (SETTINGS, 1)


def test_a_log_written_by_version_1_still_opens():
    board = FakeBoard(
        always_says("healthy"), bytes.fromhex(STORED_LOG.read_text()).ljust(len(BLANK_FLASH), b"\xff")
    )
    machine = Machine(1_480_000, 234_933, 354_891, 154_448, 26_104)
    assert board.greeting.settings == Settings(
        machine, 80_000, 2, Sensor.ADC, Axis.Y, 4, MachineClass.MEDIUM_RIGID
    )


@pytest.mark.parametrize("model", ["default", FIRST_DEFAULT_MODEL], ids=["today's default", "its own"])
def test_a_baseline_that_the_first_releases_default_learned_still_serves(model):
    flash = bytes.fromhex(STORED_BASELINE.read_text()).ljust(len(BLANK_FLASH), b"\xff")
    board = FakeBoard(load_model(model), flash)
    assert stored(board) == (SETTINGS, 1)
    for gain, verdict in ((1, "healthy"), (4, "unknown")):
        board.play(gain * RUNNING)
        last = decision(board, watch(board, 10)[-1])
        assert (last.verdict, Status.COMPARED in last.status) == (verdict, True)
