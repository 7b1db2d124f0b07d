import logging
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.core.recordings.sample_files import VIEW
from tinybearing.datasets.manifest import read_manifest
from tinybearing.recordings import Recording, recording_from_array, resampled, windows
from tinybearing.recordings.recording import Gap
from tinybearing.window import WindowFlags
from tinybearing_compiler.errors import InputError


def noise(seconds, rate_hz=12_000):
    return np.random.default_rng(0).normal(size=round(seconds * rate_hz))


def cut(samples, rate_hz=12_000, unit=None, **options):
    return list(windows(recording_from_array(samples, rate_hz, unit), VIEW, **options))


def flags(samples):
    return [window.flags for window in cut(samples)]


@pytest.mark.parametrize("rate_hz", [4000, 10_240, 12_000, 26_667, 51_200])
@pytest.mark.parametrize("amplitude", [2e-3, 50.0])
def test_a_tone_keeps_its_phase_and_level_whatever_its_offset(rate_hz, amplitude):
    tone = amplitude * np.sin(2 * np.pi * 500 * np.arange(5 * rate_hz) / rate_hz)
    window = cut(tone + 900, rate_hz, "mg")[1]
    expected = amplitude / 1000 * np.sin(2 * np.pi * 500 * (1.6 + np.arange(16_384) / 10_240))
    assert window.flags == WindowFlags.SCALE_IS_G
    assert np.abs(window.samples).max() == 32_767
    assert window.scale == np.float32(window.scale)
    np.testing.assert_allclose(window.samples * window.scale, expected, atol=amplitude * 1e-6)


def test_a_tone_above_the_new_nyquist_frequency_does_not_fold_back():
    tone = np.sin(2 * np.pi * 7000 * np.arange(48_000) / 48_000)
    assert resampled(recording_from_array(tone, 48_000), 10_240)[500:-500].std() < 1e-4


@pytest.mark.parametrize(
    ("seconds", "starts_s"), [(1.6, [0]), (1.99, [0]), (2.0, [0, 0.4]), (3.2, [0, 1.6]), (4.5, [0, 1.6, 2.9])]
)
def test_a_quarter_window_left_over_gives_a_last_window_flush_with_the_end(seconds, starts_s):
    assert [window.start_s for window in cut(noise(seconds))] == pytest.approx(starts_s)


@pytest.mark.parametrize("rate_hz", [10_240, 12_000, 20_480, 26_667, 44_100])
def test_exactly_one_second_gives_one_short_window(rate_hz):
    assert [len(window.samples) for window in cut(noise(1, rate_hz), rate_hz)] == [10_240]


@pytest.mark.parametrize("seconds", [0, 0.1, 0.999])
def test_less_is_refused_with_both_lengths(seconds):
    with pytest.raises(InputError, match=r"too short, at 0.* s: this model needs 1 s"):
        cut(noise(seconds))


@settings(max_examples=25)
@given(st.lists(st.integers(1024, 60_000), max_size=5), st.sampled_from([None, 4096, 40_000]))
def test_how_a_file_is_split_into_blocks_changes_no_bit(edges, hop_samples):
    signal = noise(8)
    split = Recording("split", lambda: iter(np.split(signal, sorted(edges))), 12_000, None)
    pairs = zip(windows(split, VIEW, hop_samples), cut(signal, hop_samples=hop_samples), strict=True)
    assert all(np.array_equal(one.samples, other.samples) for one, other in pairs)


@pytest.mark.parametrize("missing", [np.nan, np.inf, -9.9e37])
def test_a_missing_sample_spoils_only_its_window_and_is_named(missing, caplog):
    signal = noise(4.8)
    signal[24_000] = missing
    with caplog.at_level(logging.WARNING):
        assert flags(signal) == [0, WindowFlags.GAP, 0]
    assert "missing or NaN samples: 1, from 2.000 s" in caplog.text


def test_a_gap_in_time_flags_its_window_and_delays_the_later_ones():
    recording = Recording("paused", lambda: iter([noise(2), Gap(60), noise(2.8)]), 12_000, None)
    found = [(window.flags, window.start_s) for window in windows(recording, VIEW)]
    assert found == [(0, 0), (WindowFlags.GAP, 1.6), (0, 63.2)]


def test_a_signal_that_dies_is_flat_from_then_on():
    signal = noise(4.8)
    signal[30_000:] = 2.5
    assert flags(signal) == [0, WindowFlags.FLAT, WindowFlags.FLAT]


@pytest.mark.parametrize("limits", [(-2, 2), (None, 1.5), (-0.01, 0.01)])
def test_clipping_is_found_without_knowing_the_range(limits):
    assert flags(np.clip(noise(1.6), *limits)) == [WindowFlags.CLIPPED]


def test_a_few_clipped_peaks_are_named_but_still_judged(caplog):
    assert flags(np.clip(noise(1.6), -3, 3)) == [0]
    assert "light clipping" in caplog.text


@pytest.mark.parametrize("tone_hz", [30, 50, 1000, 1001, 3000])
@pytest.mark.parametrize("steps", [100, 30_000, 1e12])
def test_the_crests_of_a_tone_are_not_clipping(tone_hz, steps):
    assert flags(np.rint(steps * np.sin(2 * np.pi * tone_hz * np.arange(19_200) / 12_000))) == [0]


@pytest.mark.parametrize("steps", [0.4, 1, 5])
def test_coarse_noise_is_not_clipping(steps):
    assert flags(np.rint(steps * noise(1.6))) == [0]


def test_no_real_recording_is_flagged(data_dir):
    for entry in read_manifest(data_dir / "manifest.csv"):
        assert {window.flags & ~WindowFlags.SCALE_IS_G for window in windows(entry.read(), VIEW)} == {0}


def test_an_hour_streams_in_a_few_megabytes():
    block = noise(5)
    recording = Recording("hour", lambda: (block for _ in range(720)), 12_000, 1.0)
    tracemalloc.start()
    count = sum(1 for _ in windows(recording, VIEW))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 2250
    assert peak_bytes < 5e6
