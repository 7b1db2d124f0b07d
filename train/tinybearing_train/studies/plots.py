"""A study's figures. Each has a panel for every method."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from tinybearing_train.examples import Examples
from tinybearing_train.studies.trial import TrialRecord

PANELS_ACROSS = 4
PANEL_INCHES = 3.2
DOTS_PER_INCH = 80
# Chosen round figures, which make t-SNE quick on the hundred or so points of a panel.
TSNE_PERPLEXITY = 20
TSNE_ITERATIONS = 300

# By method's name: its records of one case, one for each seed.
RecordsByMethod = Mapping[str, Sequence[TrialRecord]]


def plot_confusions(by_method: RecordsByMethod, labels: Sequence[str], title: str, path: Path) -> None:
    def draw(axes: Axes, records: Sequence[TrialRecord]) -> None:
        counts = np.sum([record.confusions[0] for record in records], axis=0)
        fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1)
        for (row, column), fraction in np.ndenumerate(fractions):
            colour = "white" if fraction > 0.5 else "black"
            axes.text(column, row, f"{100 * fraction:.0f}", ha="center", va="center", color=colour, size=8)
        axes.set_xticks(range(len(labels)), labels, rotation=45, ha="right", size=7)
        axes.set_yticks(range(len(labels)), labels, size=7)

    _panels(by_method, draw, f"{title}: percent of each true class (rows), over all seeds").savefig(path)


def plot_embeddings(by_method: RecordsByMethod, labels: Sequence[str], title: str, path: Path) -> None:
    def draw(axes: Axes, records: Sequence[TrialRecord]) -> None:
        embedding, truth = records[0].embedding, records[0].embedding_labels
        perplexity = min(TSNE_PERPLEXITY, len(truth) / 3)
        tsne = TSNE(perplexity=perplexity, max_iter=TSNE_ITERATIONS, init="random", random_state=0)
        points = tsne.fit_transform(embedding)
        for index, label in enumerate(labels):
            axes.scatter(points[truth == index, 0], points[truth == index, 1], s=10, label=label)
        axes.set(xticks=[], yticks=[])

    figure = _panels(
        _without_control(by_method), draw, f"{title}: t-SNE of the test windows' embeddings, first seed"
    )
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=len(labels))
    figure.savefig(path)


def plot_curves(by_method: RecordsByMethod, title: str, path: Path) -> None:
    figure = _figure(4, 1.4, f"{title}: mean over seeds")
    loss, accuracy = figure.subplots(1, 2)
    for name, records in _without_control(by_method).items():
        epochs = np.arange(len(records[0].loss_curve)) + 1
        loss.plot(epochs, np.mean([record.loss_curve for record in records], axis=0), label=name)
        accuracy.plot(epochs, 100 * np.mean([record.accuracy_curve for record in records], axis=0))
    loss.set(xlabel="epoch", ylabel="training loss")
    accuracy.set(xlabel="epoch", ylabel="balanced test accuracy, %")
    figure.legend(loc="outside right center", fontsize=8)
    figure.savefig(path)


def plot_inputs(inputs: Mapping[str, Examples], labels: Sequence[str], path: Path) -> None:
    figure = _figure(len(labels) * 0.7, len(inputs) * 0.7, "Time runs to the right, and frequency upwards")
    grid = figure.subplots(len(inputs), len(labels), squeeze=False)
    for row, (name, examples) in zip(grid, inputs.items(), strict=True):
        for index, axes in enumerate(row):
            image = examples.features[examples.labels == index][0, :, :, 0]
            axes.imshow(image, origin="lower", cmap="magma", vmin=-128, vmax=127)
            axes.set(xticks=[], yticks=[])
            axes.set_title(f"{labels[index]}\n{name}", size=8)
    figure.savefig(path)


def _without_control(by_method: RecordsByMethod) -> RecordsByMethod:
    """The control has no learning curves and no embedding."""
    return {name: records for name, records in by_method.items() if records[0].loss_curve.size}


def _figure(panels_across: float, panels_down: float, title: str) -> Figure:
    figure = Figure(
        (PANEL_INCHES * panels_across, PANEL_INCHES * panels_down), DOTS_PER_INCH, layout="constrained"
    )
    figure.suptitle(title, size=10)
    return figure


def _panels(
    by_method: RecordsByMethod, draw: Callable[[Axes, Sequence[TrialRecord]], None], title: str
) -> Figure:
    down = math.ceil(len(by_method) / PANELS_ACROSS)
    figure = _figure(PANELS_ACROSS, down, title)
    for index, (name, records) in enumerate(by_method.items()):
        axes = figure.add_subplot(down, PANELS_ACROSS, index + 1)
        axes.set_title(name, size=9)
        draw(axes, records)
    return figure
