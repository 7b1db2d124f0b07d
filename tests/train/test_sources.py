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
from tinybearing_train.sources import load_examples, sources_overlap
from tinybearing_train.sources.recordings import RecordingSource, with_noise
from tinybearing_train.sources.source import SourceContext

CWRU = RecordingSource(where={"specimen": ("CWRU_*",)}, hop_s=0.1)


@pytest.fixture
def context(manifest):
    return SourceContext("spectrum", LABELS, manifest, seed=0)


def starts(source, context):
    return {(item.entry.path, item.window.start_s) for item in source.labelled_windows(context)}


def test_stretches_share_no_sample(context):
    early, late = (
        list(CWRU.replace(stretch=span).labelled_windows(context)) for span in ((0, 0.6), (0.6, 1))
    )
    last_end_s = max(item.window.start_s + len(item.window.samples) / SAMPLE_RATE_HZ for item in early)
    assert last_end_s <= min(item.window.start_s for item in late)


def test_a_split_that_leaks_is_known(context):
    early, late = CWRU.replace(stretch=(0, 0.6)), CWRU.replace(stretch=(0.6, 1))
    assert not sources_overlap([early], [late, RecordingSource(where={"dataset": ("uestc",)})], context)
    assert sources_overlap([early], [late, CWRU.replace(stretch=(0.5, 0.7))], context)
    assert sources_overlap([CWRU.replace(portion=(0, 0.5))], [CWRU.replace(portion=(0.5, 1))], context)


def test_portions_divide_the_windows_between_them(context):
    first, second = (starts(CWRU.replace(portion=span), context) for span in ((0, 0.5), (0.5, 1)))
    assert not first & second
    assert first | second == starts(CWRU, context)


def test_per_class_limits_only_the_classes_that_it_names(context):
    whole = np.bincount(CWRU.examples(context).labels)
    limited = np.bincount(CWRU.replace(per_class={"inner": 5, "ball": 2}).examples(context).labels)
    assert limited.tolist() == [whole[0], 5, whole[2], 2]


def test_an_unlabelled_source_gives_no_labels(context):
    assert set(CWRU.replace(label_column="").examples(context).labels) == {UNLABELLED}


def test_a_share_is_met_by_repeating(context):
    few_inner = RecordingSource(where={"dataset": ("uestc",), "label": ("inner",)}, hop_s=2, share=0.25)
    mixed = load_examples([CWRU.replace(without={"label": ("inner",)}), few_inner], context)
    assert np.mean(mixed.labels == LABELS.index("inner")) == pytest.approx(0.25, abs=0.01)
    assert mixed.datasets == {"cwru", "uestc"}


def test_features_are_the_devices_whether_cached_or_not(context):
    model, item = load_model("spectrum-cwru"), next(CWRU.labelled_windows(context))
    judgement, _ = judge(model, item.window, item.entry.machine, State())
    for _ in range(2):
        assert np.array_equal(CWRU.examples(context).features[0], judgement.features.values)


def test_a_dead_sensor_is_never_learned_as_its_label(tmp_path):
    np.save(tmp_path / "flat.npy", np.zeros(SAMPLE_RATE_HZ))
    row = {"file": "flat.npy", "label": "healthy", "sample_rate_hz": SAMPLE_RATE_HZ}
    write_manifest(tmp_path / "manifest.csv", [row])
    with pytest.raises(InputError, match="no usable window"):
        RecordingSource().examples(SourceContext("spectrum", LABELS, read_manifest(tmp_path), seed=0))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (RecordingSource(where={"rig": ("a",)}), "no column 'rig'"),
        (RecordingSource(where={"dataset": ("pumps",)}), "no recordings of dataset pumps"),
        (RecordingSource(where={"dataset": ("paderborn",)}), "labelled 'combined'"),
        (CWRU.replace(per_class={"iner": 5}), "names iner"),
    ],
)
def test_a_selection_that_cannot_be_met_says_why(context, source, message):
    with pytest.raises(InputError, match=message):
        source.examples(context)


@pytest.mark.parametrize("snr_db", [0, 10])
def test_noise_has_the_stated_ratio(snr_db):
    clean = Window((32000 * np.sin(np.arange(8192))).astype(np.int16), 0.5)
    noisy = with_noise(clean, [snr_db])
    signal = clean.samples * clean.scale
    noise = noisy.samples * noisy.scale - signal
    assert 20 * np.log10(signal.std() / noise.std()) == pytest.approx(snr_db, abs=0.2)
