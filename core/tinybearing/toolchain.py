"""What building and running the firmware needs beyond the compiler's tools: its sources, and Renode."""

import asyncio
import os
from pathlib import Path

from tinybearing_compiler.errors import JobError
from tinybearing_compiler.toolchain import cmsis_core_dir, fetch_once, find_program

__all__ = ["RENODE_FOLDER_NAME", "cmsis_core_dir", "find_renode", "firmware_dir"]

RENODE_VERSION = "1.16.1"
RENODE_FOLDER_NAME = f"renode-{RENODE_VERSION}"


def firmware_dir() -> Path:
    """The firmware's sources: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parent
    return package / "firmware" if (package / "firmware").is_dir() else package.parents[1] / "firmware"


def find_renode() -> tuple[Path, dict[str, str]]:
    """The emulator, and the whole environment to run it in."""
    environment = {**os.environ, "DOTNET_CLI_TELEMETRY_OPTOUT": "1"}
    if own := find_program("renode"):
        return own, environment
    prefix = fetch_once(RENODE_FOLDER_NAME, _install_renode)
    environment |= {"CONDA_PREFIX": str(prefix), "DOTNET_ROOT": str(prefix / "lib/dotnet")}
    return prefix / "bin/renode", environment


def _install_renode(prefix: Path) -> None:
    import rattler

    async def install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            [f"renode-cli =={RENODE_VERSION}"],
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, target_prefix=prefix, show_progress=False)

    try:
        asyncio.run(install())
    except Exception as error:
        reason = " ".join(str(error).split())
        raise JobError(f"could not fetch Renode ({reason}): install it from renode.io, on PATH") from error
