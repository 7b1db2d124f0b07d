"""Compiles C and assembly into a bare ELF file. Objects and programs are cached by content."""

import hashlib
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from tinybearing_compiler import toolchain
from tinybearing_compiler.errors import JobError

# The emulated processor's memory map.
FLASH_START = 0x0800_0000
RAM_START = 0x2000_0000

CPU_FLAGS = ("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16")
_COMPILE_FLAGS = (*CPU_FLAGS, "-std=c11", "-ffunction-sections", "-fdata-sections")
# A cached object or program is deleted once no build has used it for this long. A chosen round figure.
_KEPT_S = 14 * 24 * 3600
_SOURCE_SUFFIXES = (".c", ".S")

_LINKER_SCRIPT = f"""
SECTIONS {{
    .text {FLASH_START:#x} : {{ *(.text*) *(.rodata*) }}
    . = {RAM_START:#x};
    .data : {{ *(.data*) }}
    .bss : {{ *(.bss*) *(COMMON) }}
    /DISCARD/ : {{ *(.ARM.exidx*) }}
}}
"""


def build_program(
    files: Mapping[str, str],
    keep: Sequence[str],
    sources: Sequence[Path] = (),
    include_dirs: Sequence[Path] = (),
    flags: Sequence[str] = ("-O2",),
) -> Path:
    """Links generated `files` (name to text, headers among them) with the `sources` on disk.

    Only the symbols in `keep`, and what they refer to, stay in the program.
    """
    compiler = toolchain.arm_gcc()
    options = [*_COMPILE_FLAGS, *flags, *(f"-I{folder}" for folder in include_dirs)]
    folders = sorted({*include_dirs, *(source.parent for source in sources)})
    headers = b"".join(path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.h")))
    setting = _digest([compiler.resolve(), compiler.stat().st_mtime_ns, *options, headers])
    generated_headers = {name: text for name, text in files.items() if not name.endswith(_SOURCE_SUFFIXES)}

    with tempfile.TemporaryDirectory() as folder_name:
        folder = Path(folder_name)
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")

        def compiled(source: Path) -> Path:
            text = source.read_text(encoding="utf-8")
            # A library cannot include a generated header, so its objects outlive the model.
            is_library = source.is_relative_to(toolchain.cache_dir())
            key = _digest([setting, source.name, text, {} if is_library else generated_headers])
            return _cached(
                f"{key}.o", lambda out: _run([compiler, *options, f"-I{folder}", "-c", source], out)
            )

        generated = [folder / name for name in files if name not in generated_headers]
        objects = [compiled(source) for source in (*generated, *sources)]
        script = folder / "program.ld"
        script.write_text(_LINKER_SCRIPT)
        link: list[str | Path] = [*CPU_FLAGS, "-nostartfiles", "-Wl,--gc-sections", f"-Wl,--entry={keep[0]}"]
        link += [*(f"-Wl,--require-defined={symbol}" for symbol in keep), *objects, "-lm"]
        key = _digest([_LINKER_SCRIPT, *link])
        _forget_unused()
        return _cached(f"{key}.elf", lambda out: _run([compiler, "-T", script, *link], out))


def _digest(parts: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update((part if isinstance(part, bytes) else str(part).encode()) + b"\0")
    return digest.hexdigest()[:32]


def _cached(name: str, make: Callable[[Path], None]) -> Path:
    path = toolchain.cache_dir() / "programs" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            make(Path(folder) / name)
            (Path(folder) / name).replace(path)
    path.touch()
    return path


@cache
def _forget_unused() -> None:
    """Once in a process, deletes what no build has used lately."""
    for path in (toolchain.cache_dir() / "programs").glob("*.*"):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > _KEPT_S:
                path.unlink()


def _run(command: Sequence[str | Path], out: Path) -> None:
    result = subprocess.run([*command, "-o", out], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        lines = result.stderr.splitlines() or ["it printed nothing"]
        causes = (line for line in lines if "error" in line.lower() or "undefined" in line)
        error = JobError(f"the Arm compiler failed: {next(causes, lines[0])}")
        error.add_note(result.stderr)
        raise error
