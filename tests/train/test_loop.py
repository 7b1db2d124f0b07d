import numpy as np
import pytest
import torch

from tinybearing_compiler.errors import InputError
from tinybearing_train import loop
from tinybearing_train.batches import draw_batches, draw_partners
from tinybearing_train.examples import UNLABELLED, Examples
from tinybearing_train.inference import classify
from tinybearing_train.loop import fit
from tinybearing_train.schedules import SCHEDULES
from tinybearing_train.scores import balanced_accuracy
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
    network = stage.build(examples.shape, CLASSES, seed)
    fit(network, stage, examples, seed=seed, **options)
    return network


def accuracy(network, examples):
    return balanced_accuracy(examples.labels, classify(network, examples.features))


def same_weights(first, second):
    return all(map(torch.equal, first.state_dict().values(), second.state_dict().values()))


def test_a_seed_decides_the_result_and_watching_changes_nothing():
    network = trained(STAGE, ripples(0))
    assert accuracy(network, ripples(1)) > 0.95
    assert same_weights(network, trained(STAGE, ripples(0), watched=ripples(1)))
    assert not same_weights(network, trained(STAGE, ripples(0), seed=1))


def test_a_student_learns_from_the_teacher_alone():
    examples = ripples(0)
    wrongly_labelled = Examples(examples.features, np.zeros_like(examples.labels))
    student = trained(
        STAGE.but(losses={"distillation": 1}), wrongly_labelled, teacher=trained(STAGE, examples)
    )
    assert accuracy(student, ripples(1)) > 0.95


def test_adaptation_recovers_a_shifted_domain_without_its_labels():
    source, target = ripples(0), ripples(1, gain=0.1)
    adapting = STAGE.but(losses={"classification": 1, "adversarial": 0.3}, adapt_statistics=True)
    assert accuracy(trained(STAGE, source), target) < 0.7
    assert accuracy(trained(adapting, source, other=without_labels(target)), target) > 0.9


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    stage = STAGE.but(dropout=0.2, augment=("brightness",), losses={"classification": 1, "adversarial": 1})
    options = {"other": ripples(1, gain=0.5)}
    unbroken = trained(stage, ripples(0), **options)
    save, saves = loop.save_checkpoint, []

    def save_and_stop_once(path, state):
        save(path, state)
        saves.append(path)
        if len(saves) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "save_checkpoint", save_and_stop_once)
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
        trained(STAGE.but(losses=losses), ripples(0), other=other)


def test_batches_are_balanced_and_partners_share_a_class():
    torch.manual_seed(0)
    labels = torch.tensor([0] * 95 + [1] * 5)
    assert draw_batches(labels, 10, 10, False).flatten().sort().values.tolist() == list(range(100))
    drawn = labels[draw_batches(labels, 40, 25, True)]
    assert drawn.float().mean() == pytest.approx(0.5, abs=0.05)
    assert torch.equal(labels.flip(0)[draw_partners(drawn, labels.flip(0))], drawn)


def test_the_step_schedule_is_the_papers():
    rates = [1e-3 * SCHEDULES["step"](epoch / 100) for epoch in (0, 19, 20, 40, 99)]
    assert rates == pytest.approx([1e-3, 1e-3, 1e-4, 1e-5, 1e-7])
