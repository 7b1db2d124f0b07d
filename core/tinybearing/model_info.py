"""A model's metadata, stored as JSON under one key in both the ONNX and the .tflite file."""

import json
import math
from dataclasses import asdict, dataclass, field
from typing import Any

from tinybearing_compiler.errors import InputError

METADATA_KEY = "tinybearing"
FORMAT_VERSION = 1
# Bounds what a corrupt file can make us parse. A chosen round figure.
MAX_METADATA_BYTES = 2**18
# These size the firmware's arrays and messages. Both are chosen figures.
MAX_LABELS = 16
MAX_LABEL_BYTES = 63


@dataclass(frozen=True)
class ModelInfo:
    """`labels` name the logits, in order. `provenance` holds the recipe and every dataset that it saw."""

    view: str
    view_version: int
    sample_rate_hz: int
    labels: tuple[str, ...]
    thresholds: dict[str, float] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        labels = self.labels
        if not all(isinstance(label, str) and label.isprintable() for label in labels):
            raise InputError("a model's labels must be printable text")
        if not (2 <= len(set(labels)) == len(labels) <= MAX_LABELS):
            raise InputError(f"a model needs 2 to {MAX_LABELS} labels, all different")
        if not all(0 < len(label.encode()) <= MAX_LABEL_BYTES for label in labels):
            raise InputError(f"a model's labels must each take 1 to {MAX_LABEL_BYTES} bytes")
        if not all(isinstance(v, int | float) and math.isfinite(v) for v in self.thresholds.values()):
            raise InputError("a model's thresholds must be finite numbers")

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str | bytes) -> "ModelInfo":
        if len(text) > MAX_METADATA_BYTES:
            raise InputError(f"a model's metadata may hold up to {MAX_METADATA_BYTES // 2**10} KiB")
        try:
            stored = json.loads(text)
            version = _entry(stored, "format_version", int)
            if version != FORMAT_VERSION:
                raise InputError(
                    f"the model has format {version}, and this release reads format {FORMAT_VERSION}: "
                    "upgrade tinybearing"
                )
            return cls(
                view=_entry(stored, "view", str),
                view_version=_entry(stored, "view_version", int),
                sample_rate_hz=_entry(stored, "sample_rate_hz", int),
                labels=tuple(_entry(stored, "labels", list)),
                thresholds=_entry(stored, "thresholds", dict),
                provenance=_entry(stored, "provenance", dict),
            )
        except (ValueError, OverflowError, RecursionError) as error:
            raise InputError("the model's metadata is not valid JSON") from error


def _entry(stored: Any, key: str, kind: type) -> Any:
    if not isinstance(stored, dict) or not isinstance(stored.get(key), kind):
        raise InputError(f"the model's metadata lacks a valid {key!r}")
    return stored[key]
