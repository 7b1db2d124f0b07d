"""The C struct of a dataclass, laid out as `tinybearing.protocol.layout` packs it."""

import re
from typing import Any

from tinybearing.protocol.layout import Field, fields_of, size_of

C_TYPES = {"b": "int8_t", "B": "uint8_t", "s": "uint8_t", "H": "uint16_t", "I": "uint32_t", "f": "float"}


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


def _member(field: Field) -> str:
    if not field.code:
        return f"tb_{snake_name(field.kind)}_t {field.name}"
    length, code = field.code[:-1], field.code[-1]
    return f"{C_TYPES[code]} {field.name}" + (f"[{length}]" if length else "")
