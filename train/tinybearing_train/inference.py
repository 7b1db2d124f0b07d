"""Running a float network on a view's integer features, and scoring its predictions."""

from statistics import fmean

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.metrics import recall_score
from torch import Tensor

from tinybearing.views.view import INPUT_SCALE
from tinybearing_train.examples import Examples
from tinybearing_train.networks.network import EmbeddingAndLogits, Network

# Bounds the memory that a large set of examples takes: a chosen round figure.
BATCH_SIZE = 64


def network_input(features: NDArray[np.int8], device: torch.device | None = None) -> Tensor:
    """Float NCHW that stays channels-last in memory, which is the faster layout on a CPU."""
    return torch.tensor(features, device=device).permute(0, 3, 1, 2) * INPUT_SCALE


@torch.no_grad()
def predict(network: Network, features: NDArray[np.int8]) -> EmbeddingAndLogits:
    device = next(network.parameters()).device
    network.eval()
    batches = [
        network.outputs(network_input(features[start : start + BATCH_SIZE], device))
        for start in range(0, len(features), BATCH_SIZE)
    ]
    return EmbeddingAndLogits(*(torch.cat(parts).cpu() for parts in zip(*batches, strict=True)))


def classify(network: Network, features: NDArray[np.int8]) -> NDArray[np.int64]:
    return predict(network, features).logits.argmax(dim=1).numpy()


def recall_by_class(labels: NDArray[np.int64], predicted: NDArray[np.int64]) -> dict[int, float]:
    """For each class that occurs in `labels`, the fraction of its examples that is predicted right."""
    classes = np.unique(labels).tolist()
    return dict(
        zip(classes, recall_score(labels, predicted, labels=classes, average=None).tolist(), strict=True)
    )


def balanced_accuracy(network: Network, examples: Examples) -> float:
    """The mean recall, so that a rare fault counts as much as health.

    `balanced_accuracy_score` would warn whenever the network predicts a class that `examples` lack.
    """
    return fmean(recall_by_class(examples.labels, classify(network, examples.features)).values())
