"""The optimisers and learning-rate schedules that a recipe can name."""

import math
from collections.abc import Callable

from torch.optim import Adam, AdamW, Optimizer
from torch.optim.lr_scheduler import ConstantLR, CosineAnnealingLR, LambdaLR, LRScheduler, MultiStepLR

OPTIMIZERS = {"adam": Adam, "adamw": AdamW}

# The S-transform paper divides the rate by ten after every 20 of its 100 epochs.
STEP_PHASES = 5
STEP_DECAY = 0.1
# The fraction of the run in which `one-cycle` warms up: a chosen round figure.
WARM_UP_FRACTION = 0.15
# The fraction of the peak rate at which it starts, as PyTorch's `OneCycleLR` does by default.
WARM_UP_START = 0.04


def _step_decay(optimizer: Optimizer, total_steps: int) -> LRScheduler:
    milestones = [math.ceil(phase * total_steps / STEP_PHASES) for phase in range(1, STEP_PHASES)]
    return MultiStepLR(optimizer, milestones, STEP_DECAY)


def _one_cycle(optimizer: Optimizer, total_steps: int) -> LRScheduler:
    """A linear warm-up, then a cosine decay to zero. `OneCycleLR` would give both phases one shape."""

    def fraction_of_peak(step: int) -> float:
        progress = step / total_steps
        if progress < WARM_UP_FRACTION:
            return WARM_UP_START + (1 - WARM_UP_START) * progress / WARM_UP_FRACTION
        decay_progress = (progress - WARM_UP_FRACTION) / (1 - WARM_UP_FRACTION)
        return (1 + math.cos(math.pi * decay_progress)) / 2

    return LambdaLR(optimizer, fraction_of_peak)


# Each takes the optimiser and the number of steps in the whole run, and advances once a step.
SCHEDULES: dict[str, Callable[[Optimizer, int], LRScheduler]] = {
    "constant": lambda optimizer, total_steps: ConstantLR(optimizer, factor=1.0),
    "step": _step_decay,
    "cosine": CosineAnnealingLR,
    "one-cycle": _one_cycle,
}
