"""The whole firmware in Renode, through power cuts, hangs and faults."""

from dataclasses import replace
from itertools import count

import pytest
from elftools.elf.elffile import ELFFile

from tests.host_tools.renode_sessions import CWRU_MACHINE
from tinybearing.decision.grading import Alarm, State
from tinybearing.protocol.layout import pack
from tinybearing.protocol.messages import Configure, Hello, ResetCause
from tinybearing.protocol.settings import Settings
from tinybearing_export.exporting import cached_export
from tinybearing_host.emulator import emulate
from tinybearing_host.link import open_link
from tinybearing_host.link.handshake import describe_reset
from tinybearing_host.monitor.plans import emulator_line

OLD = Settings(CWRU_MACHINE, range_g=8)
NEW = replace(OLD, machine=replace(CWRU_MACHINE, speed_millirpm=990_000), range_g=4)
NEW_BYTES = pack(NEW)
SECTOR_BYTES = 128 * 1024
SLEEP_FOR_EVER = 0xE7FDBF30  # wfi; b .-2
UNDEFINED = 0xDEFFDEFF
# The alarm's byte in tb_state_t, which follows the settings in tb_persistent.
RAISED_OFFSET = State(alarm=Alarm(raised=True)).to_bytes().index(1)


@pytest.fixture(scope="module")
def elf():
    return cached_export("default") / "firmware.elf"


@pytest.fixture(scope="module")
def bench(elf):
    with emulate(elf, real_time=False) as board, open_link(emulator_line(board.port)) as link:
        yield board, link


def boot_with(bench, flash):
    board, _ = bench
    board.load_settings_flash(flash)
    board.cycle_power()
    return greeting(bench)


def greeting(bench):
    board, link = bench
    board.wait(0.1)
    return link.ask(Hello())


def flash_holding_old_settings(bench):
    board, link = bench
    boot_with(bench, b"\xff" * 2 * SECTOR_BYTES)
    link.ask(Configure(OLD))
    return board.settings_flash


def cut_power_at_each_step(bench, flash, old):
    """Returns how many steps the write has, and how many erases."""
    board, link = bench
    for step in count():
        assert boot_with(bench, flash).settings == old
        resets = board.number("rcc Resets")
        board.command(f"flashController CutPowerAfter {step}")
        link.tell(Configure(NEW))
        while board.number("rcc Resets") == resets and NEW_BYTES not in board.settings_flash:
            board.wait(0.05)
        board.wait(0.1)
        after = greeting(bench)
        board.command("flashController CutPowerAfter -1")
        if board.number("rcc Resets") == resets:
            assert after.settings == NEW
            return step, after.counters.erases
        assert after.settings in (old, NEW), step
        link.ask(Configure(NEW))
        board.cycle_power()
        assert greeting(bench).settings == NEW, step


def test_a_power_cut_at_each_step_of_a_write_leaves_the_old_settings_or_the_new(bench):
    steps, erases = cut_power_at_each_step(bench, flash_holding_old_settings(bench), OLD)
    assert steps > 10 and erases == 0


def test_so_does_a_cut_at_each_step_of_an_erase_and_a_move_to_the_other_sector(bench):
    stored = flash_holding_old_settings(bench)
    sectors = stored[:SECTOR_BYTES], stored[SECTOR_BYTES:]
    full = b"".join(sector.rstrip(b"\xff").ljust(SECTOR_BYTES, b"\0") for sector in sectors)
    steps, erases = cut_power_at_each_step(bench, full, OLD)
    assert steps > 25 and erases == 1


def address_of(elf, name):
    with elf.open("rb") as stream:
        [symbol] = ELFFile(stream).get_section_by_name(".symtab").get_symbol_by_name(name)
    return symbol["st_value"] & ~1


def derail(bench, elf, instructions):
    """Puts other instructions at the top of the main loop until the chip resets. Returns their address."""
    board, _ = bench
    address = address_of(elf, "tb_app_step")
    original = board.number(f"sysbus ReadDoubleWord {address}")
    resets = board.number("rcc Resets")
    board.command(
        f'macro reset "sysbus WriteDoubleWord {address} {original}"',
        f"sysbus WriteDoubleWord {address} {instructions}",
        "cpu ClearTranslationCache",
    )
    while board.number("rcc Resets") == resets:
        board.wait(0.1)
    return address


def test_a_hang_is_recovered_by_the_watchdog_and_reported(bench, elf):
    flash_holding_old_settings(bench)
    derail(bench, elf, SLEEP_FOR_EVER)
    after = greeting(bench)
    assert (after.reset.cause, after.settings) == (ResetCause.WATCHDOG, OLD)
    assert "watchdog" in describe_reset(after.reset)


def test_a_fault_is_recovered_and_the_host_learns_where_it_was(bench, elf):
    address = derail(bench, elf, UNDEFINED)
    assert f"PC 0x{address:08x}" in describe_reset(greeting(bench).reset)


def test_the_alarm_output_returns_after_a_fault_but_not_after_a_power_cut(bench, elf):
    board, _ = bench
    flash_holding_old_settings(bench)
    raised = address_of(elf, "tb_persistent") + -(-len(pack(OLD)) // 4) * 4 + RAISED_OFFSET
    board.command(f"sysbus WriteByte {raised} 1")
    board.wait(2)
    assert board.alarm
    derail(bench, elf, UNDEFINED)
    assert greeting(bench).reset.cause == ResetCause.FAULT and board.alarm
    board.cycle_power()
    assert greeting(bench).reset.cause == ResetCause.POWER and not board.alarm
