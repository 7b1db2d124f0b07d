import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax

from tinybearing_train.losses import LOSSES
from tinybearing_train.losses.cross_entropy import soft_cross_entropy
from tinybearing_train.losses.domain_adaptation import MMD_SIGMAS, multi_kernel_mmd, reverse_gradient
from tinybearing_train.losses.loss import ForwardPass, LossHyperparameters, LossInputs
from tinybearing_train.networks.network import EmbeddingAndLogits

seeds = st.integers(0, 2**16)


def normal(seed, *shape):
    return torch.tensor(np.random.default_rng(seed).normal(size=shape))


@settings(max_examples=20)
@given(seeds, st.floats(0.5, 8))
def test_distillation_is_the_papers_cross_entropy_of_softened_outputs(seed, temperature):
    student, teacher = normal(seed, 2, 6, 4)
    terms = softmax(teacher.numpy() / temperature, axis=1) * log_softmax(
        student.numpy() / temperature, axis=1
    )
    expected = -terms.sum(axis=1).mean() * temperature**2
    assert soft_cross_entropy(student, teacher, temperature).item() == pytest.approx(expected)


@settings(max_examples=20)
@given(seeds, st.floats(0.01, 100))
def test_mmd_is_the_papers_sum_of_kernels_at_any_scale(seed, scale):
    first, second = normal(seed, 5, 8), normal(seed + 1, 7, 8) + 1
    both = np.concatenate([first, second])
    unit = cdist(both, both, "sqeuclidean").mean()

    def kernel(a, b):
        return np.mean([np.exp(-cdist(a, b, "sqeuclidean") / unit / (2 * sigma**2)) for sigma in MMD_SIGMAS])

    expected = kernel(first, first) - 2 * kernel(first, second) + kernel(second, second)
    assert multi_kernel_mmd(first * scale, second * scale).item() == pytest.approx(expected)
    assert multi_kernel_mmd(first, first).item() == pytest.approx(0, abs=1e-9)


def test_gradient_reversal_keeps_values_and_negates_gradients():
    values = torch.tensor([1.0, -2.0], requires_grad=True)
    passed = reverse_gradient(values, 0.5)
    passed.sum().backward()
    assert passed.tolist() == [1.0, -2.0]
    assert values.grad.tolist() == [-0.5, -0.5]


@pytest.mark.parametrize("name", LOSSES)
def test_a_loss_reads_only_the_passes_that_it_names_and_moves_the_student(name):
    loss = LOSSES[name](LossHyperparameters(embedding_size=8, temperature=2, label_smoothing=0))
    outputs = {
        which: EmbeddingAndLogits(*(normal(which.value, 6, size).float().requires_grad_() for size in (8, 3)))
        for which in loss.passes
    }
    labels = torch.arange(6) % 3
    loss(LossInputs(outputs, labels, labels, progress=0.5)).backward()
    learners = [outputs[which] for which in loss.passes & {ForwardPass.STUDENT, ForwardPass.STUDENT_ON_OTHER}]
    assert learners
    for learner in learners:
        assert any(values.grad is not None and values.grad.abs().sum() > 0 for values in learner)
