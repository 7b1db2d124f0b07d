"""How a dataclass lies in bytes: little-endian, in order and unpadded, as its generated C struct does.

A field is a number, an enum (one byte), another dataclass, an array of numbers or of dataclasses, or last of
all `bytes`, which takes the rest of the frame. An array that is given short is filled with zeros.
"""

import struct
from dataclasses import dataclass, is_dataclass
from enum import Enum
from functools import cache
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin, get_type_hints

U8 = Annotated[int, "B"]
U16 = Annotated[int, "H"]
I16 = Annotated[int, "h"]
I32 = Annotated[int, "i"]
CODES = {int: "I", float: "f", bool: "B"}

Record = TypeVar("Record")


@dataclass(frozen=True)
class Field:
    """`code` is in `struct`'s language, such as `H` or `16b`. It is empty for dataclasses and trailing bytes.

    `count` is the length of an array of dataclasses, which are its `kind`.
    """

    name: str
    kind: Any
    code: str
    count: int = 0

    @property
    def size(self) -> int:
        if is_dataclass(self.kind):
            return size_of(cast(type, self.kind)) * (self.count or 1)
        return struct.calcsize(f"<{self.code}")


@cache
def fields_of(record: type) -> tuple[Field, ...]:
    return tuple(_field(name, hint) for name, hint in get_type_hints(record, include_extras=True).items())


def _field(name: str, hint: Any) -> Field:
    if get_origin(hint) is not Annotated:
        return Field(name, hint, "B" if issubclass(hint, Enum) else CODES.get(hint, ""))
    kind, form = get_args(hint)
    if isinstance(form, int):
        return Field(name, get_args(kind)[0], "", form)
    return Field(name, get_origin(kind) or kind, form)


@cache
def size_of(record: Any) -> int:
    """Without any trailing bytes."""
    return sum(field.size for field in fields_of(record))


def pack(record: Any) -> bytes:
    return b"".join(_pack_field(field, getattr(record, field.name)) for field in fields_of(record.__class__))


def _pack_field(field: Field, value: Any) -> bytes:
    if field.count:
        return b"".join(map(pack, value)).ljust(field.size, b"\0")
    if field.kind is tuple:
        return struct.pack(f"<{len(value)}{field.code[-1]}", *value).ljust(field.size, b"\0")
    if field.code:
        return struct.pack(f"<{field.code}", value)
    return value if field.kind is bytes else pack(value)


def unpack(record: type[Record], payload: bytes) -> Record:
    """Raises `ValueError` for a wrong length or an unknown enum value."""
    if len(payload) < size_of(cast(type, record)):
        raise ValueError(f"{len(payload)} bytes are too few for {record.__name__}")
    values, offset = [], 0
    for field in fields_of(cast(type, record)):
        end = len(payload) if field.kind is bytes and not field.code else offset + field.size
        values.append(_unpack_field(field, payload[offset:end]))
        offset = end
    if offset != len(payload):
        raise ValueError(f"{len(payload)} bytes are too many for {record.__name__}")
    return record(*values)


def _unpack_field(field: Field, raw: bytes) -> Any:
    if field.count:
        size = size_of(field.kind)
        return tuple(unpack(field.kind, raw[start : start + size]) for start in range(0, len(raw), size))
    if not field.code:
        return raw if field.kind is bytes else unpack(field.kind, raw)
    numbers = struct.unpack(f"<{field.code}", raw)
    if field.kind is tuple:
        return numbers
    # A field that holds a name keeps its number, for the record's owner to look up.
    return field.kind(numbers[0]) if issubclass(field.kind, int) else numbers[0]
