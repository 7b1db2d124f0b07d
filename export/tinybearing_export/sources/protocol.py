"""The firmware's half of the serial protocol: a packed struct for each message, and its tables."""

import zlib
from collections.abc import Iterator
from dataclasses import is_dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from tinybearing.machine import Machine, MachineClass
from tinybearing.model import Model
from tinybearing.protocol import messages, settings
from tinybearing.protocol.description import Description
from tinybearing.protocol.frames import FRAME_MAX_BYTES
from tinybearing.protocol.layout import fields_of, pack, size_of
from tinybearing.views.combs import COMBS
from tinybearing_compiler import c_text
from tinybearing_export.sources.structs import snake_name, struct

ENUMS = (settings.Sensor, settings.Axis, messages.Region, messages.RefusalCause, messages.ResetCause)
ALL_ONES = 0xFFFFFFFF
# The default models of earlier releases. Their baselines hold the same traits of the same window.
EARLIER_DEFAULT_HASHES = ("1729616c0c415da4",)


def files(model: Model) -> dict[str, str]:
    tables = {
        "tb_crc32_table": np.array(
            [zlib.crc32(bytes([byte]), ALL_ONES) ^ ALL_ONES for byte in range(256)], "u4"
        ),
        "tb_baseline_model_crcs": np.array(
            [zlib.crc32(one.encode()) for one in _baseline_models(model)], "u4"
        ),
        "tb_ranges_g": np.array(settings.RANGES_G, np.uint8),
        "tb_default_settings": np.frombuffer(pack(settings.Settings()), np.uint8),
        "tb_description": np.frombuffer(Description.of(model).to_bytes(), np.uint8),
    }
    constants = {
        "TB_PROTOCOL_VERSION": messages.PROTOCOL_VERSION,
        "TB_SETTINGS_VERSION": settings.SETTINGS_VERSION,
        "TB_BAUD": messages.BAUD,
        "TB_CHUNK_MAX_BYTES": messages.CHUNK_MAX_BYTES,
        "TB_FRAME_MAX_BYTES": FRAME_MAX_BYTES,
        "TB_HOST_TIMEOUT_MS": messages.HOST_TIMEOUT_MS,
        "TB_FIRST_ANSWER_TYPE": messages.FIRST_ANSWER_TYPE,
        "TB_LAST_MACHINE_CLASS": max(MachineClass),
    }
    constants |= {
        f"TB_MESSAGE_{snake_name(kind).upper()}": number for number, kind in messages.MESSAGES.items()
    }
    records = dict.fromkeys(record for kind in messages.MESSAGES.values() for record in _inner_first(kind))
    header = c_text.header(
        "tb_protocol.h",
        '#include <assert.h>\n\n#include "machine.h"\n',
        *(c_text.define(name, value) for name, value in constants.items()),
        *(_enum(enum) for enum in ENUMS),
        *(struct(record, packed=True) for record in records if record is not Machine and size_of(record)),
        "",
        *(c_text.declaration(name, values) for name, values in tables.items()),
    )
    source = c_text.source("tb_protocol.h", *(c_text.array(name, values) for name, values in tables.items()))
    return {"tb_protocol.h": header, "tb_protocol.c": source}


def _baseline_models(model: Model) -> list[str]:
    """The hashes of the models whose baselines serve this one, its own first."""
    return [model.hash, *(EARLIER_DEFAULT_HASHES if model.view is COMBS else ())]


def _inner_first(record: Any) -> Iterator[type]:
    for field in fields_of(record):
        if is_dataclass(field.kind):
            yield from _inner_first(field.kind)
    yield record


def _enum(enum: type[IntEnum]) -> str:
    prefix = f"TB_{snake_name(enum).upper()}"
    members = "".join(f"    {prefix}_{member.name} = {member.value},\n" for member in enum)
    return f"\nenum {{\n{members}    {prefix}_COUNT\n}};"
