"""The C struct of a dataclass, laid out as `tinybearing.protocol.layout` packs it."""

import re
from typing import Any

from tinybearing.protocol.layout import Field, fields_of, size_of
from tinybearing.views.view import FOLLOWED_KINDS, FOLLOWED_VOICES, STRIKE_KINDS, Series, Signs
from tinybearing_compiler import c_text

C_TYPES = {
    "b": "int8_t",
    "B": "uint8_t",
    "s": "uint8_t",
    "h": "int16_t",
    "H": "uint16_t",
    "i": "int32_t",
    "I": "uint32_t",
    "f": "float",
}


def snake_name(kind: type) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", kind.__name__).lower()


def struct(record: Any, packed: bool) -> str:
    """Unless it is `packed`, its fields must lie aligned as they are: the assertion holds that."""
    name = f"tb_{snake_name(record)}_t"
    members = "".join(f"    {_member(field)};\n" for field in fields_of(record) if field.size)
    return (
        f"\ntypedef struct {'__attribute__((packed)) ' * packed}{{\n{members}}} {name};\n"
        f'static_assert(sizeof({name}) == {size_of(record)}, "as the host reads it");'
    )


def initializer(record: Any) -> str:
    """Of a dataclass whose fields are numbers, and arrays of them."""

    def text(value: Any) -> str:
        return f"{{{', '.join(map(text, value))}}}" if isinstance(value, tuple) else str(int(value))

    return "{\n" + "".join(f"    .{name} = {text(value)},\n" for name, value in vars(record).items()) + "}"


def signs_files() -> dict[str, str]:
    """What the views and the decision both include."""
    counts = {
        "KINDS": len(STRIKE_KINDS),
        "FOLLOWED_KINDS": FOLLOWED_KINDS,
        "FOLLOWED_VOICES": FOLLOWED_VOICES,
    }
    counts |= {f"KIND_{kind.upper()}": index for index, kind in enumerate(STRIKE_KINDS)}
    defines = (c_text.define(f"TB_{name}", value) for name, value in counts.items())
    structs = (struct(record, packed=False) for record in (Series, Signs))
    return {"tb_signs.h": c_text.header("tb_signs.h", "#include <assert.h>\n", *defines, *structs)}


def _member(field: Field) -> str:
    if not field.code:
        return f"tb_{snake_name(field.kind)}_t {field.name}" + (f"[{field.count}]" if field.count else "")
    length, code = field.code[:-1], field.code[-1]
    return f"{C_TYPES[code]} {field.name}" + (f"[{length}]" if length else "")
