import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import torch

from tests.host_tools.outputs.sessions import Feeder, connected, judged
from tinybearing.analysis.diagnosis import judge_recording
from tinybearing.machine import Machine
from tinybearing.model import load_model, model_path
from tinybearing.recordings import ReadOptions, recording_from_array, windows
from tinybearing.simulator import EXAMPLE_MACHINE, background, simulate
from tinybearing.simulator.rig import Rig, unit_rms
from tinybearing.views.orders import ORDERS
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_cli.adapt import command
from tinybearing_compiler.errors import InputError
from tinybearing_host.outputs.recorder import recording_folder
from tinybearing_train import adaptation
from tinybearing_train.adaptation import fine_tuning, from_scratch, validation
from tinybearing_train.adaptation.inputs import read_machine_recordings
from tinybearing_train.adaptation.training_data import CandidateNetwork, ExampleGenerator
from tinybearing_train.model_file import read_network
from tinybearing_train.sources.simulated import SimulatedSource

GEOMETRY = ("--rpm", "1796", "--bearing", "6205")
SECONDS = 20
GIVEN_SAMPLES = 8 * SAMPLE_RATE_HZ


def running(label):
    """One seed gives one machine. A `rub` knocks in time with the shaft, which no bearing fault does."""
    if label == "whistle":
        return running("healthy") + 0.1 * np.sin(2 * np.pi * 0.31 * np.arange(SECONDS * SAMPLE_RATE_HZ))
    if label == "rub":
        rig = Rig.start(np.random.default_rng(4), EXAMPLE_MACHINE.rpm / 60, SECONDS * SAMPLE_RATE_HZ)
        return running("healthy") + 0.06 * unit_rms(background.looseness(rig))
    return simulate(label, EXAMPLE_MACHINE, SECONDS, seed=4)


def later_verdict(model, label):
    later = recording_from_array(running(label)[GIVEN_SAMPLES:], SAMPLE_RATE_HZ)
    return judge_recording(model, later, EXAMPLE_MACHINE).summary.verdict


@pytest.fixture(autouse=True)
def _briefly(tmp_path, monkeypatch):
    torch.set_num_threads(1)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fine_tuning, "SOURCE_DOMAIN", SimulatedSource(machines=400))
    monkeypatch.setitem(fine_tuning.HYPERPARAMETERS, "epochs", 5)
    monkeypatch.setattr(from_scratch, "EXAMPLES_PER_LABEL", 100)
    monkeypatch.setattr(validation, "SEEDED_FAULT_COUNT", 40)


@pytest.fixture
def adapt(capsys):
    def adapt(*options):
        command.main([*options, "--out", "model.onnx"], standalone_mode=False)
        return capsys.readouterr().out, load_model("model.onnx")

    return adapt


def wav(label, samples=GIVEN_SAMPLES):
    soundfile.write(f"{label}.wav", running(label)[:samples], SAMPLE_RATE_HZ, "FLOAT")
    return f"{label}.wav"


def record(folder, signal_label, label):
    """As `host-monitor --record FOLDER --label LABEL` does."""
    found = windows(recording_from_array(running(signal_label)[:GIVEN_SAMPLES], SAMPLE_RATE_HZ), ORDERS)
    with recording_folder(folder, label) as output:
        events = (judged(index, device=signal_label, window=window) for index, window in enumerate(found))
        Feeder(output)([connected(signal_label), *events])


def test_a_recorded_folder_teaches_a_new_fault_and_the_old_ones_stay(adapt, tmp_path):
    record(tmp_path / "pump", "healthy", "healthy")
    record(tmp_path / "pump", "rub", "Rub")
    # An unlabelled fault that nobody has looked at must not pass for normal running.
    text, model = adapt(
        "--rpm", "1796", "--healthy", "pump", "--fault", "rub=pump", "--unlabelled", wav("outer"), "--json"
    )
    result = json.loads(text)
    assert result["adapted"] and result["after"]["view"] == model.view.name == "combs"
    assert (result["before"]["balanced_accuracy"], result["after"]["balanced_accuracy"]) == (0.5, 1)
    assert result["after"]["seeded_faults_found"] >= result["before"]["seeded_faults_found"] > 0.8
    assert result["held_out_s"] == {"healthy": 2.4, "rub": 2.4}
    for label in ("healthy", "rub", "inner", "outer"):
        assert later_verdict(model, label) == label
    assert later_verdict(model, "ball") != "healthy"
    assert read_network("model.onnx")[0].classifier.out_features == 8


def test_without_geometry_it_learns_the_given_faults_and_flags_others(adapt):
    faults = [f"whistle={wav('whistle', SAMPLE_RATE_HZ)}", f"outer={wav('outer', SAMPLE_RATE_HZ)}"]
    text, model = adapt("--healthy", wav("healthy"), "--fault", *faults, "--unlabelled", wav("rub"))
    assert "spectrum view, with the labels healthy, whistle, outer, abnormal" in text
    assert text.splitlines()[0].split()[-2:] == ["before", "after"]
    for label in ("healthy", "whistle", "outer"):
        assert later_verdict(model, label) == label
    assert later_verdict(model, "inner") != "healthy"
    assert model.info.provenance["datasets"] == []


def test_healthy_running_alone_gives_an_image_model_that_flags_faults(adapt):
    _, model = adapt("--healthy", wav("healthy"), "--view", "image")
    assert (model.view.name, model.info.labels) == ("image", ("healthy", "abnormal"))
    assert [later_verdict(model, label) for label in ("healthy", "outer")] == ["healthy", "abnormal"]


def test_a_model_that_lost_its_faults_is_refused_and_the_old_one_is_written(adapt, monkeypatch, tmp_path):
    def always_healthy(base, network, stage, clips, *_):
        network.classifier.bias.data[0] += 100
        generator = ExampleGenerator(clips, base.view, base.info.labels, 0)
        examples = generator.augmented("healthy", 8, fine_tuning.AUGMENTATION)
        yield CandidateNetwork(network, stage, base.view, base.info.labels, examples)

    monkeypatch.setattr(adaptation, "fine_tune", always_healthy)
    text, _ = adapt(*GEOMETRY, "--healthy", wav("healthy"))
    assert "a copy of default" in text and "it finds fewer of the seeded faults" in text
    assert (tmp_path / "model.onnx").read_bytes() == model_path("default").read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((*GEOMETRY, "--healthy", "outer.wav"), "outer.wav is given as healthy, but shows a clear fault"),
        (("--healthy", "healthy.wav", "--fault", "outer.wav"), "takes LABEL=FILE"),
        (("--healthy", "healthy.wav", "--fault", "outer=healthy.wav"), "as both healthy and outer"),
        (("--healthy", "healthy.wav", "--fault", "Stopped=outer.wav"), "meaning of its own"),
        (("--healthy", "healthy.wav", "--fault", "x" * 64 + "=outer.wav"), "1 to 63 bytes"),
        (("--healthy", "missing.wav"), "missing.wav"),
        (("--bearing", "6205", "--healthy", "healthy.wav"), "give `rpm`"),
        (("--view", "orders", "--healthy", "healthy.wav"), "give one of `bearing`"),
        (("--rpm", "60", "--bearing", "6205", "--healthy", "healthy.wav"), "too slow or too fast"),
        (
            ("--model", "image-cwru", "--view", "orders", "--healthy", "healthy.wav"),
            "needs a `model` of that view",
        ),
        ((*GEOMETRY, "--healthy", "healthy.wav", "--fault", "inner=inner.wav"), "give 2.1 s or more"),
    ],
)
def test_bad_input_is_refused_and_the_last_model_stays(adapt, tmp_path, options, message):
    wav("healthy"), wav("outer"), wav("inner", 2 * SAMPLE_RATE_HZ)
    (tmp_path / "model.onnx").write_bytes(b"the last model")
    with pytest.raises(InputError, match=message):
        adapt(*options)
    assert (tmp_path / "model.onnx").read_bytes() == b"the last model"


def test_a_recorded_file_keeps_its_own_speed_and_label(tmp_path):
    record(tmp_path, "outer", "outer")
    [path] = tmp_path.glob("*.wav")
    typed = Machine.of(900, replace(EXAMPLE_MACHINE.orders, bpfo=3.5))
    [given] = read_machine_recordings([("outer", path)], typed, ReadOptions())
    assert (given.machine.rpm, given.machine.orders.bpfo) == (1796, 3.5)
    with pytest.raises(InputError, match="was recorded as outer, but is given as healthy"):
        read_machine_recordings([("healthy", path)], typed, ReadOptions())
    with pytest.raises(InputError, match="lists no healthy recording, only outer"):
        read_machine_recordings([("healthy", tmp_path)], typed, ReadOptions())


def test_of_a_large_folder_an_even_sample_is_opened(tmp_path):
    for index in range(100):
        np.save(tmp_path / f"{index:03}.npy", np.arange(8.0))
    given = read_machine_recordings([("healthy", tmp_path)], Machine(), ReadOptions(rate_hz=10_000))
    assert len(given) == 24 and given[-1].recording.name.endswith("099.npy")
