import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinybearing.machine import Machine
from tinybearing.recordings import recording_from_array
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_compiler.errors import InputError
from tinybearing_train.adaptation.clips import (
    MAX_CLIP_SAMPLES,
    MAX_CLIPS_PER_LABEL,
    Clip,
    MachineRecording,
    read_clips,
    split,
)

SECOND = SAMPLE_RATE_HZ


def noise(seconds):
    return np.random.default_rng(0).standard_normal(seconds * SECOND)


def clips_of(*signals):
    files = [
        MachineRecording(recording_from_array(signal, SAMPLE_RATE_HZ), "healthy", Machine())
        for signal in signals
    ]
    return read_clips(files, SECOND)


@given(st.lists(st.integers(1000, 20_000), min_size=2, max_size=6))
def test_no_sample_is_both_learned_and_held_out(lengths):
    numbered = np.split(np.arange(sum(lengths)), np.cumsum(lengths)[:-1])
    training, held_out = split([Clip("a", "outer", Machine(), signal) for signal in numbered], 1000)
    assert training and held_out
    assert all(len(clip.signal) >= 1000 for clip in (*training, *held_out))
    assert not np.intersect1d(
        *(np.concatenate([clip.signal for clip in side]) for side in (training, held_out))
    ).size


def test_the_later_stretch_is_held_out():
    (training,), (held_out,) = split([Clip("a", "outer", Machine(), np.arange(10 * SECOND))], SECOND)
    assert training.signal.max() < held_out.signal.min() == 7 * SECOND


def test_one_short_recording_cannot_be_shared():
    with pytest.raises(InputError, match=r"worn\.wav: too little of 'outer'.*2\.1 s"):
        split([Clip("worn.wav", "outer", Machine(), noise(2))], SECOND)


@pytest.mark.parametrize("damage", [np.nan, 0.0, 50.0])
def test_broken_stretches_are_cut_out(damage):
    signal = noise(8)
    signal[3 * SECOND : 4 * SECOND] = damage
    first, second = clips_of(signal)
    assert 2.5 < len(first.signal) / SECOND <= 3 and 3.5 < len(second.signal) / SECOND <= 4
    assert all(0.95 < clip.signal.std() < 1.05 for clip in (first, second))


def test_a_label_with_no_usable_signal_is_refused():
    with pytest.raises(InputError, match="no healthy recording has 1 s in a row"):
        clips_of(np.zeros(5 * SECOND))


def test_long_recordings_are_sampled_to_a_bounded_length():
    clips = clips_of(*[noise(40)] * 13)
    assert len(clips) <= MAX_CLIPS_PER_LABEL and all(len(clip.signal) <= MAX_CLIP_SAMPLES for clip in clips)
