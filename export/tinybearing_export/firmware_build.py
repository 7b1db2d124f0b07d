"""Builds a board's firmware from an export folder, with firmware/CMakeLists.txt."""

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from filelock import FileLock

from tinybearing.boards import DEFAULT_BOARD, load_board
from tinybearing.model import Model
from tinybearing.toolchain import firmware_dir
from tinybearing_compiler import toolchain
from tinybearing_compiler.backends import library_folders
from tinybearing_compiler.errors import InputError, JobError
from tinybearing_export.sources import generated_sources
from tinybearing_export.sources import model as model_source
from tinybearing_export.sources.board import BOARD_DIR, board_files

_OVERFLOW = re.compile(r"region .(\w+). overflowed by (\d+) byte")
_CAUSE = re.compile(r"error:|undefined reference|multiple definition|CMake Error|ninja: error")


@dataclass(frozen=True)
class Firmware:
    """`ram_bytes` counts the stack too."""

    elf: Path
    flash_bytes: int
    ram_bytes: int


class OverflowedRegion(InputError):
    """`region` is FLASH, SRAM or CCM."""

    def __init__(self, chip: str, region: str, bytes_over: int) -> None:
        super().__init__(f"the firmware does not fit the {chip}: {region} is {bytes_over:,} bytes over")
        self.region = region
        self.bytes_over = bytes_over


def write_firmware(
    model: Model, network_flash_bytes: int, folder: Path, board: str = DEFAULT_BOARD
) -> dict[str, int]:
    """The firmware holds the .tflite file too, unless only leaving that out makes it fit."""
    _write(folder, generated_sources(model))
    holds_tflite = network_flash_bytes + len(model.tflite) < load_board(board).memory.image_bytes
    while True:
        _write(folder, model_source.files(model, holds_tflite))
        try:
            firmware = build_firmware(folder, board)
            break
        except OverflowedRegion as overflow:
            if not (holds_tflite and overflow.region == "FLASH"):
                raise
            holds_tflite = False
    return {
        "flash_bytes": firmware.flash_bytes,
        "ram_bytes": firmware.ram_bytes,
        "holds_tflite": holds_tflite,
    }


def _write(folder: Path, files: dict[str, str]) -> None:
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def build_firmware(export_dir: Path, board: str = DEFAULT_BOARD) -> Firmware:
    """Leaves the board's generated sources, and firmware.elf, .bin and .hex, in the export folder.

    One build tree in the cache serves every export. Sources enter it only where their content differs,
    so CMSIS-NN compiles once, and the rest only as far as a new model changes it.
    """
    description = load_board(board)
    _write(export_dir / BOARD_DIR, board_files(description))
    variables = {
        "CMAKE_C_COMPILER": toolchain.arm_gcc(),
        "CMAKE_MAKE_PROGRAM": toolchain.program("ninja"),
        "CMSIS_CORE_DIR": toolchain.cmsis_core_dir(),
        **library_folders(),
    }
    key = hashlib.sha256(repr([variables, toolchain.arm_gcc().stat().st_mtime_ns]).encode()).hexdigest()
    tree = toolchain.cache_dir() / f"firmware-build-{key[:12]}"
    sources, cmake = firmware_dir(), toolchain.program("cmake")
    definitions = [
        f"-D{name}={value}" for name, value in (variables | {"EXPORT_DIR": tree / "export"}).items()
    ]
    with FileLock(tree.with_suffix(".lock")):
        _mirror(sources.rglob("*"), sources, tree / "firmware")
        _mirror([*export_dir.glob("tb_*"), *export_dir.glob(f"{BOARD_DIR}/*")], export_dir, tree / "export")
        _run(
            [cmake, "-G", "Ninja", "-S", "firmware", "-B", "build", *definitions], tree, description.chip.name
        )
        _run([cmake, "--build", "build"], tree, description.chip.name)
        elf, binary, _ = (
            Path(shutil.copyfile(tree / "build" / name, export_dir / name))
            for name in ("firmware.elf", "firmware.bin", "firmware.hex")
        )
    return Firmware(elf, flash_bytes=binary.stat().st_size, ram_bytes=_ram_bytes(elf))


def _mirror(paths: Iterable[Path], root: Path, mirror: Path) -> None:
    """Rewrites only the files that differ, so that the others keep their times and are not compiled again."""
    wanted = {mirror / path.relative_to(root): path.read_bytes() for path in paths if path.is_file()}
    for stale in [path for path in mirror.rglob("*") if path.is_file() and path not in wanted]:
        stale.unlink()
    for path, content in wanted.items():
        if not path.exists() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def _run(command: list[str | Path], folder: Path, chip: str) -> None:
    result = subprocess.run(
        command,
        cwd=folder,
        # The user's flags are meant for the host's compiler, and the linker's messages are read in English.
        env={**os.environ, "CFLAGS": "", "ASMFLAGS": "", "LDFLAGS": "", "LC_ALL": "C"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if result.returncode == 0:
        return
    if overflow := _OVERFLOW.search(result.stdout):
        raise OverflowedRegion(chip, overflow[1], int(overflow[2]))
    lines = result.stdout.splitlines() or ["it printed nothing"]
    error = JobError(f"the firmware did not build: {next(filter(_CAUSE.search, lines), lines[-1])}")
    error.add_note(result.stdout)
    raise error


def _ram_bytes(elf: Path) -> int:
    with elf.open("rb") as stream:
        sections = ELFFile(stream).iter_sections()
        return sum(section["sh_size"] for section in sections if section["sh_flags"] & SH_FLAGS.SHF_WRITE)
