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
    from tinybearing_train.adaptation import Offer, Outcome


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
    type=click.Choice(["orders", "spectrum", "image"]),
    help="What the model reads. Left out: orders with a bearing, unless spectrum does better.",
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
    named = [
        *(("healthy", path) for path in healthy),
        *map(_labelled, faults),
        *(("", path) for path in unlabelled),
    ]
    if out.suffix != ".onnx":
        raise InputError(f"a model's file name must end in .onnx, and {out} does not")

    from tinybearing.atomic_write import atomic_write
    from tinybearing_cli.machine_files import read_given
    from tinybearing_train.adaptation import Job, adapt

    given = read_given(named, machine, read_options)
    out.parent.mkdir(parents=True, exist_ok=True)
    outcome = adapt(Job(given, base, view, trust_healthy, seed, show_progress=True))
    atomic_write(out, outcome.after.content)
    click.echo(json.dumps(_as_json(outcome, out)) if as_json else "\n".join(_lines(outcome, out)))


def _labelled(fault: str) -> tuple[str, Path]:
    label, _, path = fault.partition("=")
    if not (label.strip() and path):
        raise InputError(f"--fault takes LABEL=FILE, such as outer=worn.wav, not {fault!r}")
    # A shell expands ~ only at the start of a word.
    return label, Path(path).expanduser()


def _as_json(outcome: "Outcome", out: Path) -> dict[str, Any]:
    def figures(offer: "Offer") -> dict[str, Any]:
        scores = offer.scores
        return {
            "view": offer.model.view.name,
            "balanced_accuracy": scores.balanced_accuracy,
            "recall": scores.recall,
            "seeded_faults_found": scores.seeded_found,
        }

    return {
        "model": str(out),
        "adapted": outcome.adapted,
        "base": outcome.base_name,
        "labels": outcome.after.model.info.labels,
        "learned_s": outcome.learned_s,
        "held_out_s": outcome.held_out_s,
        "before": figures(outcome.before),
        "after": figures(outcome.after),
        "refused": [{**figures(offer), "reason": offer.shortfall} for offer in outcome.refused],
    }


def _lines(outcome: "Outcome", out: Path) -> Iterator[str]:
    before, after = outcome.before.scores, outcome.after.scores
    rows = [
        *(
            (f"{label} ({seconds:g} s)", before.recall[label], after.recall[label])
            for label, seconds in outcome.held_out_s.items()
        ),
        ("balanced accuracy", before.balanced_accuracy, after.balanced_accuracy),
        ("seeded faults found", before.seeded_found, after.seeded_found),
    ]
    width = max(len(name) for name, _, _ in rows)
    yield f"{'Held out':<{width}}  {'before':>7}  {'after':>7}"
    yield from (f"{name:<{width}}  {old:7.1%}  {new:7.1%}" for name, old, new in rows)
    model = outcome.after.model
    if outcome.adapted:
        yield f"Wrote {out}: {model.view.name} view, with the labels {', '.join(model.info.labels)}."
    else:
        yield f"Wrote {out} as a copy of {outcome.base_name}, since no new model did as well."
    for offer in outcome.refused:
        name, scores = offer.model.view.name, offer.scores
        if not outcome.adapted or scores.balanced_accuracy > after.balanced_accuracy:
            yield (
                f"Refused a model of the {name} view: {offer.shortfall} "
                f"(accuracy {scores.balanced_accuracy:.1%}, seeded faults {scores.seeded_found:.1%})."
            )
    if any(
        offer.model.view is not model.view and offer.scores.balanced_accuracy > after.balanced_accuracy
        for offer in outcome.refused
    ):
        yield "If the faults that you gave matter more than faint ones of other kinds, add --view spectrum."
