import numpy as np
import pytest

from tests.train.simulated_rigs import LABELS
from tinybearing.datasets.manifest import read_manifest, write_manifest
from tinybearing.decision import State
from tinybearing.model import load_model
from tinybearing.pipeline import judge
from tinybearing.window import SAMPLE_RATE_HZ, Window
from tinybearing_compiler.errors import InputError
from tinybearing_train.examples import UNLABELLED
from tinybearing_train.noise import with_noise
from tinybearing_train.sources import gather, share_signal
from tinybearing_train.sources.recordings import Recordings
from tinybearing_train.sources.source import Request

CWRU = Recordings(where={"specimen": ("CWRU_*",)}, hop_s=0.1)


@pytest.fixture
def wanted(manifest):
    return Request("spectrum", LABELS, manifest, seed=0)


def starts(source, wanted):
    return {(cut.entry.path, cut.window.start_s) for cut in source.cuts(wanted)}


def test_stretches_share_no_sample(wanted):
    early, late = (list(CWRU.but(stretch=span).cuts(wanted)) for span in ((0, 0.6), (0.6, 1)))
    last_end_s = max(cut.window.start_s + len(cut.window.samples) / SAMPLE_RATE_HZ for cut in early)
    assert last_end_s <= min(cut.window.start_s for cut in late)


def test_a_split_that_leaks_is_known(wanted):
    early, late = CWRU.but(stretch=(0, 0.6)), CWRU.but(stretch=(0.6, 1))
    assert not share_signal([early], [late, Recordings(where={"dataset": ("uestc",)})], wanted)
    assert share_signal([early], [late, CWRU.but(stretch=(0.5, 0.7))], wanted)
    assert share_signal([CWRU.but(portion=(0, 0.5))], [CWRU.but(portion=(0.5, 1))], wanted)


def test_portions_divide_the_windows_between_them(wanted):
    first, second = (starts(CWRU.but(portion=span), wanted) for span in ((0, 0.5), (0.5, 1)))
    assert not first & second
    assert first | second == starts(CWRU, wanted)


def test_per_class_limits_only_the_classes_that_it_names(wanted):
    whole = np.bincount(CWRU.examples(wanted).labels)
    limited = np.bincount(CWRU.but(per_class={"inner": 5, "ball": 2}).examples(wanted).labels)
    assert limited.tolist() == [whole[0], 5, whole[2], 2]


def test_an_unlabelled_source_gives_no_labels(wanted):
    assert set(CWRU.but(label_column="").examples(wanted).labels) == {UNLABELLED}


def test_a_share_is_met_by_repeating(wanted):
    few_inner = Recordings(where={"dataset": ("uestc",), "label": ("inner",)}, hop_s=2, share=0.25)
    mixed = gather([CWRU.but(without={"label": ("inner",)}), few_inner], wanted)
    assert np.mean(mixed.labels == LABELS.index("inner")) == pytest.approx(0.25, abs=0.01)
    assert mixed.datasets == {"cwru", "uestc"}


def test_features_are_the_devices_whether_cached_or_not(wanted):
    model, cut = load_model("spectrum-cwru"), next(CWRU.cuts(wanted))
    judgement, _ = judge(model, cut.window, cut.entry.machine, State())
    for _ in range(2):
        assert np.array_equal(CWRU.examples(wanted).features[0], judgement.features.values)


def test_a_dead_sensor_is_never_learned_as_its_label(tmp_path):
    np.save(tmp_path / "flat.npy", np.zeros(SAMPLE_RATE_HZ))
    row = {"file": "flat.npy", "label": "healthy", "sample_rate_hz": SAMPLE_RATE_HZ}
    write_manifest(tmp_path / "manifest.csv", [row])
    with pytest.raises(InputError, match="no usable window"):
        Recordings().examples(Request("spectrum", LABELS, read_manifest(tmp_path), seed=0))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (Recordings(where={"rig": ("a",)}), "no column 'rig'"),
        (Recordings(where={"dataset": ("pumps",)}), "no recordings of dataset pumps"),
        (Recordings(where={"dataset": ("paderborn",)}), "labelled 'combined'"),
        (CWRU.but(per_class={"iner": 5}), "names iner"),
    ],
)
def test_a_selection_that_cannot_be_met_says_why(wanted, source, message):
    with pytest.raises(InputError, match=message):
        source.examples(wanted)


@pytest.mark.parametrize("snr_db", [0, 10])
def test_noise_has_the_stated_ratio(snr_db):
    clean = Window((32000 * np.sin(np.arange(8192))).astype(np.int16), 0.5)
    noisy = with_noise(clean, [snr_db])
    signal = clean.samples * clean.scale
    noise = noisy.samples * noisy.scale - signal
    assert 20 * np.log10(signal.std() / noise.std()) == pytest.approx(snr_db, abs=0.2)
