import numpy as np
import pytest
import torch

from tinybearing_compiler.errors import InputError
from tinybearing_train import loop
from tinybearing_train.examples import UNLABELLED, Examples
from tinybearing_train.inference import balanced_accuracy
from tinybearing_train.loop import fit_new, sample_batches, sample_by_class
from tinybearing_train.optimizers import SCHEDULES
from tinybearing_train.stage import Stage

CLASSES = 3
STAGE = Stage(
    network="spectrum-student",
    width=1 / 32,
    epochs=4,
    steps_per_epoch=12,
    learning_rate=0.02,
    schedule="cosine",
)


def ripples(seed, gain=1):
    """Each class is a ripple of its own period. A gain makes another domain."""
    random = np.random.default_rng(seed)
    labels = np.arange(90) % CLASSES
    phases = np.outer(0.4 + labels, np.arange(64)) + random.uniform(0, 6, (90, 1))
    features = gain * (80 * np.sin(phases) + random.normal(0, 8, (90, 64)))
    return Examples(features.astype(np.int8).reshape(90, 1, 64, 1), labels)


def without_labels(examples):
    return Examples(examples.features, np.full(len(examples), UNLABELLED))


def trained(stage, examples, seed=0, **options):
    return fit_new(stage, examples, CLASSES, seed=seed, **options)


def same_weights(first, second):
    return all(map(torch.equal, first.state_dict().values(), second.state_dict().values()))


def test_a_seed_decides_the_result_and_watching_changes_nothing():
    network = trained(STAGE, ripples(0))
    assert balanced_accuracy(network, ripples(1)) > 0.95
    assert same_weights(network, trained(STAGE, ripples(0), watched=ripples(1)))
    assert not same_weights(network, trained(STAGE, ripples(0), seed=1))


def test_a_student_learns_from_the_teacher_alone():
    examples = ripples(0)
    wrongly_labelled = Examples(examples.features, np.zeros_like(examples.labels))
    student = trained(
        STAGE.replace(losses={"distillation": 1}), wrongly_labelled, teacher=trained(STAGE, examples)
    )
    assert balanced_accuracy(student, ripples(1)) > 0.95


def test_adaptation_recovers_a_shifted_domain_without_its_labels():
    source, target = ripples(0), ripples(1, gain=0.1)
    adapting = STAGE.replace(losses={"classification": 1, "adversarial": 0.3}, adapt_statistics=True)
    assert balanced_accuracy(trained(STAGE, source), target) < 0.7
    assert balanced_accuracy(trained(adapting, source, other=without_labels(target)), target) > 0.9


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_an_interrupted_run_resumes_to_the_same_weights(schedule, tmp_path, monkeypatch):
    losses = {"classification": 1, "adversarial": 1}
    stage = STAGE.replace(
        steps_per_epoch=4, schedule=schedule, dropout=0.2, augment=("brightness",), losses=losses
    )
    options = {"other": ripples(1, gain=0.5)}
    unbroken = trained(stage, ripples(0), **options)
    save, saves = loop.atomic_write, []

    def save_and_stop_once(path, content):
        save(path, content)
        saves.append(path)
        if len(saves) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "atomic_write", save_and_stop_once)
    with pytest.raises(KeyboardInterrupt):
        trained(stage, ripples(0), checkpoints=tmp_path, **options)
    assert same_weights(unbroken, trained(stage, ripples(0), checkpoints=tmp_path, **options))
    assert len(saves) == stage.epochs

    trained(stage, ripples(2), checkpoints=tmp_path, **options)
    assert len(saves) == 2 * stage.epochs, "other data must not resume from this checkpoint"


@pytest.mark.parametrize(
    ("losses", "other", "message"),
    [
        ({"distillation": 1}, None, "need a teacher"),
        ({"mmd": 1}, None, "another domain"),
        ({"other-classification": 1}, without_labels(ripples(1)), "need labelled examples"),
    ],
)
def test_a_loss_that_lacks_its_inputs_is_refused(losses, other, message):
    with pytest.raises(InputError, match=message):
        trained(STAGE.replace(losses=losses), ripples(0), other=other)


def test_batches_are_balanced_and_partners_share_a_class():
    torch.manual_seed(0)
    labels = torch.tensor([0] * 95 + [1] * 5)
    assert sample_batches(labels, 10, 10, False).flatten().sort().values.tolist() == list(range(100))
    drawn = labels[sample_batches(labels, 40, 25, True)]
    assert drawn.float().mean() == pytest.approx(0.5, abs=0.05)
    assert torch.equal(labels.flip(0)[sample_by_class(drawn, labels.flip(0))], drawn)


@pytest.mark.filterwarnings("error")
def test_balanced_accuracy_counts_each_class_that_occurs_once():
    network, examples = trained(STAGE, ripples(0)), ripples(1)
    # Class 2 is predicted but never true. Class 1 has two thirds of the examples, and half are missed.
    merged = Examples(examples.features, examples.labels.clip(max=1))
    assert balanced_accuracy(network, merged) == pytest.approx((1 + 0.5) / 2, abs=0.03)
