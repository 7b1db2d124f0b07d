import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tinybearing_train.optimizers import SCHEDULES

# As docs/training.md describes them: the fraction of the recipe's rate, by the fraction of the run.
SHAPES = {
    "constant": np.ones_like,
    "step": lambda progress: 0.1 ** np.floor(5 * progress),
    "cosine": lambda progress: np.cos(np.pi / 2 * progress) ** 2,
    "one-cycle": lambda progress: np.where(
        progress < 0.15,
        np.interp(progress, (0, 0.15), (0.04, 1)),
        np.cos(np.pi / 2 * (progress - 0.15) / 0.85) ** 2,
    ),
}


def rates(schedule, total_steps):
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=1e-3)
    scheduler = SCHEDULES[schedule](optimizer, total_steps)
    for _ in range(total_steps):
        yield optimizer.param_groups[0]["lr"]
        optimizer.step()
        scheduler.step()


@pytest.mark.parametrize("schedule", SCHEDULES)
@given(total_steps=st.integers(1, 120))
def test_a_schedule_has_its_documented_shape_in_a_run_of_any_length(schedule, total_steps):
    expected = 1e-3 * SHAPES[schedule](np.arange(total_steps) / total_steps)
    assert list(rates(schedule, total_steps)) == pytest.approx(expected, rel=1e-9)


def test_the_step_schedule_is_the_papers():
    by_epoch = list(rates("step", 100))
    assert [by_epoch[epoch] for epoch in (0, 19, 20, 40, 99)] == pytest.approx([1e-3, 1e-3, 1e-4, 1e-5, 1e-7])
