"""Each driver against its Renode model. Leaving the emulator fails if any model has logged an error."""

import numpy as np
import pytest
import soxr

from tests.firmware.display_reader import Display
from tests.firmware.probe_board import FAULT, HEALTHY, SENSOR_FAULT, UNJUDGED, probed_board
from tests.host_tools.renode_sessions import cwru_recording
from tinybearing.decision import Reason
from tinybearing.protocol.layout import pack
from tinybearing.protocol.messages import ResetCause
from tinybearing.protocol.settings import Axis, Sensor, Settings
from tinybearing.sensors import TICK_US
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_host.emulator import Signal

SENSORS = pytest.mark.parametrize("sensor", Sensor, ids=lambda sensor: sensor.label)
SECTOR_BYTES = 128 * 1024
TIM2_COUNT = 0x40000024
UNDEFINED_INSTRUCTION = 1 << 16


@pytest.fixture(scope="module")
def bench():
    with probed_board() as probe:
        yield probe


@pytest.fixture
def probe(bench):
    bench.board.unplug_sensors()
    bench.board.pulse_tachometer(0)
    bench.cycle_power()
    yield bench
    assert bench.board.renode.logged_errors() == []


def shake(probe, sensor, peak_g=1.0, tone_hz=1000, axis="z"):
    tone = peak_g * np.sin(2 * np.pi * tone_hz * np.arange(4 * 48_000) / 48_000)
    probe.board.play(Signal(sensor.label, tone, 48_000, axis))


def test_the_serial_line_holds_a_full_window_of_bytes_while_the_loop_is_busy(probe):
    for size in (4096, 1, 4095, 3000):
        data = np.random.default_rng(size).bytes(size)
        assert probe.ask("e", size, 200, data=data) == data


@SENSORS
def test_a_tone_arrives_at_its_true_frequency_and_level(probe, sensor):
    shake(probe, sensor, tone_hz=3000)
    g_per_count = probe.start_sensor(Settings(sensor=sensor))
    seen = probe.idle(2.1)
    assert (seen["overruns"], seen["clipped_blocks"]) == (0, 0)
    samples_g = probe.samples(2 * SAMPLE_RATE_HZ) * g_per_count
    spectrum = np.abs(np.fft.rfft(samples_g - samples_g.mean())) / SAMPLE_RATE_HZ
    assert spectrum[2 * 3000] == pytest.approx(1, rel=0.005)
    assert np.delete(spectrum, 2 * 3000).max() < 0.01


@SENSORS
def test_a_real_recording_arrives_as_soxr_would_resample_it(probe, data_dir, sensor):
    signal = Signal.of(sensor.label, cwru_recording(data_dir, "outer"))
    probe.board.play(signal)
    g_per_count = probe.start_sensor(Settings(sensor=sensor))
    probe.idle(3.3)
    wanted = soxr.resample(signal.samples_g, signal.rate_hz, SAMPLE_RATE_HZ)
    # Magnitudes, since the board's filter starts a fraction of a sample apart. Bins from 10 to 4,200 Hz.
    ours, theirs = (
        np.abs(np.fft.rfft(samples[:32768] * np.hanning(32768)))[32:13440]
        for samples in (probe.samples(32768) * g_per_count, wanted[12:])
    )
    assert 20 * np.log10(np.linalg.norm(theirs) / np.linalg.norm(ours - theirs)) > 50


@pytest.mark.parametrize(("axis", "range_g"), [(Axis.X, 2), (Axis.Y, 4), (Axis.Z, 8)])
def test_the_iis3dwb_reads_the_set_axis_and_range(probe, axis, range_g):
    shake(probe, Sensor.IIS3DWB, axis=axis.name.lower())
    g_per_count = probe.start_sensor(Settings(axis=axis, range_g=range_g))
    probe.idle(0.2)
    samples_g = probe.samples(1024) * g_per_count
    assert g_per_count * 32768 == pytest.approx(range_g, rel=0.001)
    assert (samples_g.mean(), samples_g.std()) == pytest.approx((float(axis == Axis.Z), 0.5**0.5), abs=0.005)


@SENSORS
def test_clipping_is_seen_even_where_the_filter_hides_it(probe, sensor):
    shake(probe, sensor, peak_g=17, tone_hz=9000)
    probe.start_sensor(Settings(sensor=sensor))
    assert probe.idle(0.5)["clipped_blocks"] > 90
    assert np.abs(probe.samples(4096)[100:]).max() < 16384


@SENSORS
@pytest.mark.parametrize(("share", "clipped"), [(0.004, False), (0.02, True)])
def test_a_few_clipped_knocks_pass_and_many_do_not(probe, sensor, share, clipped):
    phase = np.arange(48_000) / 48_000 * 10 % 1
    knocks = 40 * np.exp(-(((phase - 0.5) / (share / 2)) ** 2))  # Over 15 g for about `share` of the time.
    probe.board.play(Signal(sensor.label, knocks, 48_000))
    g_per_count = probe.start_sensor(Settings(sensor=sensor))
    assert (probe.idle(1)["clipped_blocks"] > 0) == clipped
    assert probe.samples(SAMPLE_RATE_HZ).max() * g_per_count > 14.5


@SENSORS
def test_a_stuck_sensor_is_flat(probe, sensor):
    shake(probe, sensor, peak_g=0)
    probe.start_sensor(Settings(sensor=sensor))
    seen = probe.idle(0.5)
    assert seen["delivered"] > 5000 and seen["moving_blocks"] == 0


def test_a_missing_iis3dwb_does_not_start_and_an_unplugged_one_falls_silent(probe):
    assert probe.start_sensor(Settings()) == 0
    shake(probe, Sensor.IIS3DWB)
    assert probe.start_sensor(Settings()) > 0
    probe.board.unplug_sensors()
    assert probe.idle(0.1)["delivered"] == probe.idle(0.5)["delivered"]


def test_unplugging_the_iis3dwb_loses_two_ticks_of_samples_if_a_burst_is_under_way_and_else_none(probe):
    lost = set()
    for phase_us in range(500, TICK_US, 1000):
        shake(probe, Sensor.IIS3DWB)
        probe.start_sensor(Settings())
        now_us = round(1e6 * float(probe.board.renode.run("pause", "rcc Seconds").split()[-1]))
        until_phase_s = 0.1 + (phase_us - now_us) % TICK_US / 1e6
        probe.board.renode.run(f'emulation RunFor "{until_phase_s:f}"', "iis3dwb Unplug", "start")
        lost.add(probe.idle(0.1)["lost"])
    assert lost == {0, 2 * TICK_US * SAMPLE_RATE_HZ // 10**6}


def test_a_missing_analog_sensor_is_railed(probe):
    probe.start_sensor(Settings(sensor=Sensor.ADC))
    seen = probe.idle(0.5)
    assert seen["clipped_blocks"] > 90 and seen["moving_blocks"] == 0


def test_the_iis3dwb_starts_again_after_running_through_a_reset(probe):
    shake(probe, Sensor.IIS3DWB)
    probe.start_sensor(Settings())
    probe.idle(0.1)
    probe.board.reset()
    probe.await_boot()
    assert probe.start_sensor(Settings()) > 0
    seen = probe.idle(0.5)
    assert seen["delivered"] > 5000 and seen["overruns"] == 0


@SENSORS
def test_an_erase_stalls_the_chip_and_is_counted_as_one_overrun(probe, sensor):
    shake(probe, sensor)
    probe.start_sensor(Settings(sensor=sensor))
    assert probe.word("x", 0)
    after = probe.idle(0.5)
    assert after["overruns"] == 1 and after["lost"] == pytest.approx(2 * SAMPLE_RATE_HZ, rel=0.01)
    assert probe.idle(0.5)["delivered"] > after["delivered"] + 5000


@SENSORS
def test_sampling_and_speed_run_on_when_the_microseconds_wrap(probe, sensor):
    shake(probe, sensor)
    probe.board.pulse_tachometer(30)
    probe.board.renode.run("pause")  # So that the sensor is sure to start before the wrap.
    probe.send("W", TIM2_COUNT, 2**32 - 500_000)
    probe.send("a", data=pack(Settings(sensor=sensor, tachometer_pulses=1)))
    probe.board.renode.run("start")
    assert probe.receive() == bytes(4) != probe.receive()
    assert probe.idle(1)["overruns"] == 0
    assert probe.word("t") == pytest.approx(1_800_000, rel=1e-4)


@pytest.mark.parametrize(("rpm", "pulses"), [(1796.5, 1), (45, 1), (2950, 60)])
def test_the_tachometer_reads_the_speed_then_zero_once_the_shaft_stops(probe, rpm, pulses):
    probe.start_sensor(Settings(sensor=Sensor.ADC, tachometer_pulses=pulses))
    assert probe.word("t") == 0
    probe.board.pulse_tachometer(rpm / 60 * pulses)
    probe.idle(3 if rpm < 60 else 0.2)
    assert [probe.word("t"), probe.word("t")] == pytest.approx([1000 * rpm] * 2, rel=1e-3)
    probe.board.pulse_tachometer(0)
    probe.idle(2.1)
    assert probe.word("t") == 0


def test_the_display_and_lights_show_an_alarm(probe):
    shown = probe.show("outer", condition=FAULT, confidence=97, um_s=12_345, zone="D", alarm=True)
    assert shown == Display("alarm", "outer", "confidence 97%", "12.35 mm/s  zone d")
    assert probe.board.alarm and probe.board.leds == {"red", "orange"}


def test_the_display_and_lights_show_a_healthy_machine(probe):
    shown = probe.show("healthy", condition=HEALTHY, confidence=100, um_s=40, learning=True)
    assert shown == Display("learning", "healthy", "confidence 100%", "0.04 mm/s")
    assert not probe.board.alarm and probe.board.leds == {"green", "blue"}


def test_what_could_not_be_judged_is_never_green_and_has_no_confidence(probe):
    assert probe.show("sensor-fault", condition=SENSOR_FAULT) == Display("", "sensor-fault", "", "")
    assert probe.board.leds == {"orange"}
    assert probe.show("no-verdict", "not configured") == Display("", "no-verdict", "not configured", "")
    assert probe.board.leds == set()


def test_every_reason_is_shown_whole(probe):
    for reason in Reason:
        assert (
            probe.show("unknown", reason.text, FAULT, 5).detail
            == f"confidence 5% {reason.text.lower()}".strip()
        )


def test_a_long_or_foreign_label_stays_on_its_line(probe):
    shown = probe.show("Außenring " + "x" * 50, "y" * 63, UNJUDGED, um_s=2**32 - 1, zone="D")
    assert shown == Display("", "au?enring xxxxxxxxxxx", " ".join(["y" * 21] * 3), "4294967.30 mm/s  zone")


def test_only_a_held_button_is_a_press_and_only_once(probe):
    probe.board.command("portA Drive 0 true", 'emulation RunFor "0.8"', "portA Drive 0 false")
    probe.idle(0.1)
    assert not probe.word("b")
    probe.board.press_button(3)
    assert [probe.word("b"), probe.word("b")] == [1, 0]


def test_flash_programs_a_word_and_erases_one_sector(probe):
    probe.board.load_settings_flash(b"\xff" * 2 * SECTOR_BYTES)
    assert probe.word("p", 0, 8, 0x11223344) and probe.word("p", 1, SECTOR_BYTES - 4, 0x55667788)
    before_ms = probe.word("m")
    assert probe.word("x", 0)
    assert probe.word("m") - before_ms >= 2000
    assert probe.board.settings_flash == b"\xff" * (2 * SECTOR_BYTES - 4) + bytes.fromhex("88776655")


def test_each_kind_of_reset_is_told_apart(probe):
    assert probe.last_reset().cause == ResetCause.POWER
    for letter, cause in {"H": ResetCause.WATCHDOG, "U": ResetCause.FAULT, "S": ResetCause.SOFTWARE}.items():
        probe.send(letter)
        probe.await_boot()
        assert probe.last_reset().cause == cause
    probe.board.reset()
    probe.await_boot()
    assert probe.last_reset().cause == ResetCause.PIN


def test_a_fault_keeps_its_status_and_the_address_of_its_instruction(probe):
    probe.send("U")
    probe.await_boot()
    reset = probe.last_reset()
    assert reset.fault_status == UNDEFINED_INSTRUCTION
    assert probe.board.number(f"sysbus ReadWord {reset.program_counter}") == 0xDEFF


def test_the_stack_mark_follows_use_and_an_overflow_is_a_fault(probe):
    assert probe.word("k", 4) == probe.word("k", 1)
    assert 4096 < probe.word("k", 4) < 4096 + 600
    probe.send("k", 7)
    probe.await_boot()
    assert probe.last_reset().cause == ResetCause.FAULT
    assert 1024 < probe.word("k", 1) < 1024 + 600
