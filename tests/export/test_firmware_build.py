import json
import re
import shutil
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

from tinybearing.boards import DEFAULT_BOARD, load_board
from tinybearing.model import load_model, shipped_models
from tinybearing.toolchain import firmware_dir
from tinybearing_compiler import toolchain
from tinybearing_compiler.errors import JobError
from tinybearing_export.exporting import cached_export
from tinybearing_export.firmware_build import OverflowedRegion, build_firmware
from tinybearing_export.memory_budget import network_target

FLASH_START, SRAM_START = 0x08000000, 0x20000000
FLASH_BYTES, SRAM_BYTES, RAM_BYTES = 768 * 1024, 128 * 1024, 192 * 1024


@pytest.fixture
def export_dir(tmp_path):
    return shutil.copytree(cached_export("default"), tmp_path / "an export's [folder]")


def add_ballast(export_dir, definition):
    """The linker script keeps whatever is among the vectors, and so what that points to."""
    (export_dir / "tb_ballast.c").write_text(
        f'{definition}\n__attribute__((section(".vectors"))) const void *const tb_kept_ballast = ballast;\n'
    )


def binary(export_dir):
    return build_firmware(export_dir).elf.with_suffix(".bin").read_bytes()


def symbols(elf):
    with elf.open("rb") as stream:
        table = ELFFile(stream).get_section_by_name(".symtab")
        return {symbol.name: symbol["st_value"] for symbol in table.iter_symbols()}


def test_the_default_firmware_leaves_32_kb_free_has_no_heap_and_stops_short_of_the_settings(export_dir):
    firmware = build_firmware(export_dir)
    assert RAM_BYTES - firmware.ram_bytes >= 32 * 1024
    found = symbols(firmware.elf)
    assert not {"malloc", "_malloc_r", "_sbrk"} & found.keys()
    assert found["tb_store_start"] == FLASH_START + FLASH_BYTES
    with firmware.elf.open("rb") as stream:
        loaded = [part for part in ELFFile(stream).iter_segments("PT_LOAD") if part["p_filesz"]]
    assert min(part["p_paddr"] for part in loaded) == FLASH_START
    assert max(part["p_paddr"] + part["p_filesz"] for part in loaded) == FLASH_START + firmware.flash_bytes


def spare_bytes(export_dir, model_name, board=DEFAULT_BOARD):
    """What the linker leaves for a network, over its budget: of flash, and of SRAM."""
    memory, budget = load_board(board).memory, network_target(load_model(model_name), board)
    report, elf = json.loads((export_dir / "report.json").read_bytes()), export_dir / "firmware.elf"
    firmware = report["firmware"]
    model_bytes = report["network"]["flash_bytes"] + firmware["holds_tflite"] * report["tflite"]["bytes"]
    with elf.open("rb") as stream:
        [workspace] = ELFFile(stream).get_section_by_name(".symtab").get_symbol_by_name("workspace")
    other_sram_bytes = symbols(elf)["tb_data_end"] - SRAM_START - workspace["st_size"]
    return (
        memory.image_bytes - (firmware["flash_bytes"] - model_bytes) - budget.flash_bytes,
        memory.sram_bytes - other_sram_bytes - budget.ram_bytes,
    )


@pytest.mark.parametrize("name", shipped_models())
def test_a_networks_memory_budget_is_what_the_linker_leaves(name):
    spare_flash_bytes, spare_sram_bytes = spare_bytes(cached_export(name), name)
    assert 0 <= spare_flash_bytes < 0.1 * network_target(load_model(name)).flash_bytes
    assert 0 <= spare_sram_bytes < 1024


def test_a_changed_source_changes_the_firmware_and_changing_it_back_restores_it(export_dir):
    first = binary(export_dir)
    font = export_dir / "tb_font.c"
    original = font.read_text()
    font.write_text(original + "/* Only the build's identity can show this. */\n")
    assert binary(export_dir) != first
    font.write_text(original)
    assert binary(export_dir) == first


def test_an_overflow_names_the_region_and_the_bytes_over(export_dir):
    fitting = build_firmware(export_dir)
    found = symbols(fitting.elf)
    for region, storage, size, used in [
        ("FLASH", "const char ballast[{}] = {{1}};", FLASH_BYTES, fitting.flash_bytes),
        ("SRAM", "char ballast[{}];", SRAM_BYTES, found["tb_data_end"] - SRAM_START),
    ]:
        add_ballast(export_dir, storage.format(size - used + 1000))
        with pytest.raises(OverflowedRegion, match=f"{region} is") as raised:
            build_firmware(export_dir)
        assert raised.value.bytes_over == pytest.approx(1000, abs=32)


def test_a_compiler_error_is_one_line(export_dir):
    (export_dir / "tb_broken.c").write_text("#error this file is broken\n")
    with pytest.raises(JobError) as raised:
        build_firmware(export_dir)
    assert re.fullmatch(r".*tb_broken\.c.*this file is broken", str(raised.value))


def test_a_warning_does_not_stop_a_users_build(export_dir):
    (export_dir / "tb_warning.c").write_text("static int unused;\n")
    assert build_firmware(export_dir).elf.exists()


def test_cmake_alone_builds_the_same_firmware_with_no_warning(export_dir, tmp_path):
    cmake, build = toolchain.program("cmake"), tmp_path / "build"
    options = [f"-DEXPORT_DIR={export_dir}", f"-DCMSIS_CORE_DIR={toolchain.cmsis_core_dir()}"]
    options += ["-DCMAKE_COMPILE_WARNING_AS_ERROR=ON"]
    options += ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={toolchain.program('ninja')}"]
    subprocess.run([cmake, "-S", firmware_dir(), "-B", build, *options], check=True)
    subprocess.run([cmake, "--build", build], check=True)
    assert (build / "firmware.bin").read_bytes() == (export_dir / "firmware.bin").read_bytes()
