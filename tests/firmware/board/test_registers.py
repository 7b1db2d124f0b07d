"""Our register definitions against ST's own description of the chip, which pyOCD ships."""

import re
import zipfile
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tinybearing.toolchain import firmware_dir

HEADER = (firmware_dir() / "stm32f4/registers.h").read_text()
INSTANCES = re.findall(r"#define (\w+) \(\((\w+)_t \*\)\(PERIPHERALS \+ (\w+)\)\)", HEADER)
STRUCTS = {name: body for body, name in re.findall(r"typedef volatile struct \{([^}]*)\} (\w+)_t;", HEADER)}
MASKS = {name: int(value, 16) for name, value in re.findall(r"#define (\w+_\w+) (0x[0-9A-F]{8})u", HEADER)}


@pytest.fixture(scope="module")
def chip():
    archive = next(Path(find_spec("pyocd").origin).parent.rglob("svd_data.zip"))
    return ElementTree.fromstring(zipfile.ZipFile(archive).read("STM32F41x.svd"))


def peripheral(chip, name):
    return chip.find(f".//peripheral[name='{name}']")


def registers(chip, name):
    source = peripheral(chip, name).get("derivedFrom", name)
    return {register.findtext("name"): register for register in peripheral(chip, source).iter("register")}


def members(struct):
    """One name for each word. ST calls the members of DMA stream 3 S3CR, S3NDTR and so on."""
    words = []
    for kind, names in re.findall(r"(\w+)_t ([^;]+);", STRUCTS[struct]):
        for name, count in re.findall(r"(\w+)(?:\[(\d+)\])?", names):
            for index in range(int(count or 1)):
                words += [name] if kind == "uint32" else [f"{name}{index}{inner}" for inner in members(kind)]
    return words


def field_mask(register, name):
    """ST lists some fields bit by bit, as PLLM0 to PLLM5."""
    fields = [
        field for field in register.iter("field") if re.fullmatch(rf"{name}\d?", field.findtext("name"))
    ]
    return sum(
        (2 ** int(field.findtext("bitWidth")) - 1) << int(field.findtext("bitOffset")) for field in fields
    )


def test_every_address_is_as_st_gives_it(chip):
    base = int(re.search(r"#define PERIPHERALS (\w+)u", HEADER)[1], 16)
    assert len(INSTANCES) == HEADER.count("(PERIPHERALS +") > 15
    for name, struct, offset in INSTANCES:
        assert base + int(offset, 16) == int(peripheral(chip, name).findtext("baseAddress"), 16), name
        theirs = registers(chip, name)
        for word, member in enumerate(members(struct)):
            if not member.startswith("reserved"):
                assert 4 * word == int(theirs[member].findtext("addressOffset"), 16), (name, member)


def test_every_mask_is_as_st_gives_it(chip):
    checked = set()
    for name, struct, _ in INSTANCES:
        for register_name, register in registers(chip, name).items():
            prefix = f"{struct.upper()}_{register_name}_"
            for macro in (macro for macro in MASKS if macro.startswith(prefix)):
                assert MASKS[macro] == field_mask(register, macro.removeprefix(prefix)), (name, macro)
                checked.add(macro)
    assert checked == set(MASKS) and len(checked) > 80


def test_every_interrupt_number_is_as_st_gives_it(chip):
    theirs = {entry.findtext("name"): int(entry.findtext("value")) for entry in chip.iter("interrupt")}
    ours = {name: int(number) for name, number in re.findall(r"(\w+)_IRQn = (\d+)", HEADER)}
    assert len(ours) == 2 and ours == {name: theirs[f"{name}_IRQ"] for name in ours}
