"""What every network provides."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor, nn

# Height, width and channels, as `View.shape` gives them.
InputShape = tuple[int, int, int]


class EmbeddingAndLogits(NamedTuple):
    """The embedding is what the last layer reads, and what domain adaptation aligns."""

    embedding: Tensor
    logits: Tensor


class Network(nn.Module):
    """A body from float NCHW features to a flat embedding, then one layer to logits.

    A model file stores each weight under its module's path, such as `body.0.0.weight`. Renaming or
    renumbering a network's modules therefore stops `read_network` from opening its earlier files.
    """

    def __init__(self, body: nn.Module, classifier: nn.Module) -> None:
        super().__init__()
        self.body = body
        self.classifier = classifier

    def forward(self, features: Tensor) -> Tensor:
        return self.classifier(self.body(features))

    def outputs(self, features: Tensor) -> EmbeddingAndLogits:
        embedding = self.body(features)
        return EmbeddingAndLogits(embedding, self.classifier(embedding))


# Takes the input's shape, the number of classes, a width multiplier and a dropout rate.
NetworkBuilder = Callable[[InputShape, int, float, float], Network]
