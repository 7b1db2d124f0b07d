"""Compiles the portable C core for this machine: a library for ctypes, or a program under sanitizers."""

import ctypes
import hashlib
import subprocess
import tempfile
from pathlib import Path

from tinybearing.toolchain import firmware_dir
from tinybearing_compiler import toolchain

CORE = firmware_dir() / "core"
STRICT = ["-std=c11", "-Wall", "-Wextra", "-Werror"]
SANITIZED = ["-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def build_library(files, sources, include_dirs=()):
    """`files` maps the names of generated C and headers to their text. `sources` are paths."""
    return ctypes.CDLL(str(build(files, sources, include_dirs, ["-O1", "-shared", "-fPIC"])))


def build_sanitized(files, sources, include_dirs=()):
    """A program that exits with an error at the first overrun or undefined behaviour."""
    return build(files, sources, include_dirs, SANITIZED)


def run_program(program, standard_input):
    result = subprocess.run([program], input=standard_input, capture_output=True, check=False)
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    return result.stdout


def build(files, sources, include_dirs, flags, compiler="gcc"):
    folders = [CORE, *include_dirs]
    headers = sorted(header for folder in folders for header in folder.rglob("*.h"))
    contents = [compiler, flags, sorted(files.items()), [path.read_bytes() for path in [*sources, *headers]]]
    output = toolchain.cache_dir() / "host-builds" / hashlib.sha256(repr(contents).encode()).hexdigest()[:32]
    if output.exists():
        return output
    output.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent) as folder_name:
        folder = Path(folder_name)
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
        generated = [folder / name for name in files if name.endswith(".c")]
        includes = [f"-I{path}" for path in [folder, *folders]]
        command = [toolchain.program(compiler), *STRICT, *flags, *includes, *generated, *sources, "-lm"]
        result = subprocess.run([*command, "-o", folder / "out"], capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr
        (folder / "out").replace(output)
    return output
