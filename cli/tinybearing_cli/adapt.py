"""`tinybearing adapt`."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tinybearing.machine import Machine
from tinybearing_cli.file_lists import FileListCommand
from tinybearing_cli.options import json_option, machine_options, model_out_option, recording_options
from tinybearing_compiler.errors import InputError

if TYPE_CHECKING:
    from tinybearing.recordings import ReadOptions
    from tinybearing_train.adaptation import Adaptation, ScoredModel


@click.command(
    cls=FileListCommand,
    list_options=("--healthy", "--fault", "--unlabelled"),
    epilog="""\b
Examples:
  tinybearing adapt --rpm 1480 --bearing 6205 --healthy good-*.wav --out pump.onnx
  tinybearing adapt --healthy recorded/ --fault outer=worn.wav --out pump.onnx""",
)
@machine_options
@recording_options
@click.option(
    "--healthy",
    type=Path,
    multiple=True,
    required=True,
    metavar="FILE...",
    help="Files or folders of good running.",
)
@click.option(
    "--fault", "faults", multiple=True, metavar="LABEL=FILE", help="A file or folder of a known fault."
)
@click.option("--unlabelled", type=Path, multiple=True, metavar="FILE...", help="Running of unknown health.")
@model_out_option
@click.option(
    "--model", "base", metavar="MODEL", help="The model to start from and to beat, in place of a shipped one."
)
@click.option(
    "--view",
    type=click.Choice(["combs", "orders", "spectrum", "image"]),
    help="What the model reads. Left out: the base model's view with a bearing, unless spectrum does better.",
)
@click.option("--trust-healthy", is_flag=True, help="Learn --healthy files even if they show a clear fault.")
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="For another random draw."
)
@json_option
def command(
    machine: Machine,
    read_options: "ReadOptions",
    healthy: Sequence[Path],
    faults: Sequence[str],
    unlabelled: Sequence[Path],
    out: Path,
    base: str | None,
    view: str | None,
    trust_healthy: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Make a model for one machine from its own recordings.

    The end of each recording is held out. If no new model does as well there, the old one is written.
    """
    labelled_paths = [
        *(("healthy", path) for path in healthy),
        *map(_parse_fault, faults),
        *(("", path) for path in unlabelled),
    ]
    from tinybearing_train.adaptation import adapt
    from tinybearing_train.adaptation.inputs import read_machine_recordings

    recordings = read_machine_recordings(labelled_paths, machine, read_options)
    adaptation = adapt(
        recordings, out, model=base, view=view, trust_healthy=trust_healthy, seed=seed, show_progress=True
    )
    click.echo(json.dumps(_as_json(adaptation, out)) if as_json else "\n".join(_lines(adaptation, out)))


def _parse_fault(fault: str) -> tuple[str, Path]:
    label, _, path = fault.partition("=")
    if not (label.strip() and path):
        raise InputError(f"--fault takes LABEL=FILE, such as outer=worn.wav, not {fault!r}")
    # A shell expands ~ only at the start of a word.
    return label, Path(path).expanduser()


def _as_json(adaptation: "Adaptation", out: Path) -> dict[str, Any]:
    def figures(scored: "ScoredModel") -> dict[str, Any]:
        metrics = scored.metrics
        return {
            "view": scored.model.view.name,
            "balanced_accuracy": metrics.balanced_accuracy,
            "recall": metrics.recall,
            "seeded_faults_found": metrics.seeded_detection_rate,
        }

    return {
        "model": str(out),
        "adapted": adaptation.adapted,
        "base": adaptation.base_name,
        "labels": adaptation.after.model.info.labels,
        "learned_s": adaptation.learned_s,
        "held_out_s": adaptation.held_out_s,
        "before": figures(adaptation.before),
        "after": figures(adaptation.after),
        "refused": [{**figures(scored), "reason": scored.rejection} for scored in adaptation.rejected],
    }


def _lines(adaptation: "Adaptation", out: Path) -> Iterator[str]:
    before, after = adaptation.before.metrics, adaptation.after.metrics
    rows = [
        *(
            (f"{label} ({seconds:g} s)", before.recall[label], after.recall[label])
            for label, seconds in adaptation.held_out_s.items()
        ),
        ("balanced accuracy", before.balanced_accuracy, after.balanced_accuracy),
        ("seeded faults found", before.seeded_detection_rate, after.seeded_detection_rate),
    ]
    width = max(len(name) for name, _, _ in rows)
    yield f"{'Held out':<{width}}  {'before':>7}  {'after':>7}"
    yield from (f"{name:<{width}}  {old:7.1%}  {new:7.1%}" for name, old, new in rows)
    model = adaptation.after.model
    if adaptation.adapted:
        yield f"Wrote {out}: {model.view.name} view, with the labels {', '.join(model.info.labels)}."
    else:
        yield f"Wrote {out} as a copy of {adaptation.base_name}, since no new model did as well."
    for scored in adaptation.rejected:
        name, metrics = scored.model.view.name, scored.metrics
        if not adaptation.adapted or metrics.balanced_accuracy > after.balanced_accuracy:
            yield (
                f"Refused a model of the {name} view: {scored.rejection} "
                f"(accuracy {metrics.balanced_accuracy:.1%}, "
                f"seeded faults {metrics.seeded_detection_rate:.1%})."
            )
    if any(
        scored.model.view is not model.view and scored.metrics.balanced_accuracy > after.balanced_accuracy
        for scored in adaptation.rejected
    ):
        yield "If the faults that you gave matter more than faint ones of other kinds, add --view spectrum."
