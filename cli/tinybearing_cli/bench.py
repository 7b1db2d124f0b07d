"""tinybearing bench"""

import click

from tinybearing_cli.export import optimize_option
from tinybearing_cli.options import json_option, model_argument
from tinybearing_compiler.errors import JobError

EXAMPLES = """\b
Examples:
  tinybearing bench
  tinybearing bench spectrum-cwru --json
  tinybearing bench keywords.tflite --optimize size
"""

# A narrow terminal would otherwise cut digits off the numbers.
_TABLE_WIDTH = 200


@click.command("bench", epilog=EXAMPLES)
@model_argument
@optimize_option
@json_option
def command(model_name: str, optimize: str, as_json: bool) -> None:
    """Measure both engines, layer by layer, on an emulated Cortex-M4.

    MODEL is a shipped model's name, or any int8 .tflite or quantised ONNX file.
    """
    import json

    from rich.console import Console

    from tinybearing.model import read_model_file
    from tinybearing_export.bench.summary import bench, rendered

    summary = bench(read_model_file(model_name), optimize)
    if as_json:
        click.echo(json.dumps(summary))
    else:
        Console(width=_TABLE_WIDTH).print(rendered(summary))
    if not summary["bit_exact"]:
        raise JobError("; ".join(summary["mismatches"]))
