"""tinybearing export"""

from pathlib import Path

import click

from tinybearing_cli.options import engine_option, json_option, model_argument
from tinybearing_compiler.backends import DEFAULT_OPTIMIZATION, OPTIMIZATIONS

EXAMPLES = """\b
Examples:
  tinybearing export
  tinybearing export pump.onnx --engine cmsis-nn --out build/pump
  tinybearing export keywords.tflite --optimize size
"""

optimize_option = click.option(
    "--optimize",
    type=click.Choice(OPTIMIZATIONS),
    default=DEFAULT_OPTIMIZATION,
    show_default=True,
    help="Whether the tuned kernels may spend flash to save cycles.",
)


@click.command("export", epilog=EXAMPLES)
@model_argument
@engine_option
@optimize_option
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="build/export",
    show_default=True,
    help="The folder to write. Files of your own in it are left alone.",
)
@json_option
def command(model_name: str, engine: str, optimize: str, out: Path, as_json: bool) -> None:
    """Turn a model into a .tflite file, C sources and firmware.

    MODEL is a shipped model's name, or any int8 .tflite or quantised ONNX file.
    """
    import json

    from tinybearing_export.export_report import report_lines
    from tinybearing_export.exporting import export

    report = export(model_name, engine, out, optimize)
    click.echo(json.dumps(report) if as_json else "\n".join([*report_lines(report), f"written to {out}"]))
