"""`tinybearing doctor`."""

from collections.abc import Iterator
from importlib.util import find_spec

import click

from tinybearing_cli.extras import EXTRAS


@click.command(epilog="\b\nExample:\n  tinybearing doctor")
def command() -> None:
    """Say what is installed, and how to get the rest. Nothing is fetched or changed."""
    for name, present, detail in _findings():
        click.echo(f"{'ok' if present else 'missing':8} {name:18} {detail}")


def _findings() -> Iterator[tuple[str, bool, str]]:
    from tinybearing.toolchain import RENODE_FOLDER_NAME
    from tinybearing_compiler import toolchain

    for extra in EXTRAS:
        present = all(find_spec(module) for module in extra.modules)
        remedy = "" if present else f": run {extra.install_command}"
        yield f"{extra.name} extra", present, f"for {extra.purpose}{remedy}"
    for name in toolchain.DEBIAN_PACKAGES:
        path = toolchain.find_program(name)
        yield name, path is not None, str(path or f"run {toolchain.install_command(name)}")
    fetched_on_use = {
        "CMSIS-NN": toolchain.CMSIS_NN.folder_name,
        "CMSIS-DSP": toolchain.CMSIS_DSP.folder_name,
        "Renode": RENODE_FOLDER_NAME,
    }
    for name, folder_name in fetched_on_use.items():
        folder = toolchain.cache_dir() / folder_name
        if name == "Renode" and (own := toolchain.find_program("renode")):
            yield name, True, str(own)
        elif toolchain.is_fetched(folder_name):
            yield name, True, str(folder)
        else:
            yield name, False, f"fetched on first use, into {folder}"
