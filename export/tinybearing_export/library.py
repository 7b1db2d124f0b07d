"""The export's `library` folder: the whole monitor with no board code, for someone else's firmware."""

import shutil
from pathlib import Path

from tinybearing.toolchain import firmware_dir

LIBRARY_DIR = "library"

# What only our own firmware needs, of the portable core and of the generated sources.
_APPLICATION_PARTS = ("app", "link", "board.h")
_APPLICATION_SOURCES = ("tb_protocol", "tb_sensor_filters", "tb_font")


def core_sources() -> list[Path]:
    """The files of the portable core that go into the library."""
    core = firmware_dir() / "core"
    return sorted(p for p in core.rglob("*.[chS]") if p.relative_to(core).parts[0] not in _APPLICATION_PARTS)


def is_library_source(generated_name: str) -> bool:
    return Path(generated_name).stem not in _APPLICATION_SOURCES


def write_library(export_dir: Path) -> None:
    """Takes the generated sources that are already in `export_dir`."""
    firmware, library = firmware_dir(), export_dir / LIBRARY_DIR
    template = [path for path in (firmware / LIBRARY_DIR).rglob("*") if path.is_file()]
    origins = {
        **{path.relative_to(firmware / LIBRARY_DIR): path for path in template},
        **{"src" / path.relative_to(firmware / "core"): path for path in core_sources()},
        **{Path("src", p.name): p for p in export_dir.glob("tb_*") if is_library_source(p.name)},
        Path("example", "arm-gcc.cmake"): firmware / "arm-gcc.cmake",
    }
    for relative, origin in origins.items():
        (library / relative).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(origin, library / relative)

    sources = [path for path in origins if path.parts[0] == "src" and path.suffix in (".c", ".S")]
    listed = sorted(path.as_posix() for path in sources)
    (library / "sources.cmake").write_text(
        "\n    ".join(["set(TINYBEARING_SOURCES", *listed]) + ")\n", "utf-8"
    )
