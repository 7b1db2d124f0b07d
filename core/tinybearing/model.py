"""A model is one file: an int8 graph, and the metadata that says what it reads and what it answers."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tinybearing.model_info import METADATA_KEY, ModelInfo
from tinybearing.views import VIEWS
from tinybearing.views.view import INPUT_SCALE, View
from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph import Graph
from tinybearing_compiler.importers import NetworkFile, naming_file, parse_network, read_network

SHIPPED_DIR = Path(__file__).parent / "shipped"
DEFAULT_MODEL = "default"
# A model's hash is this many hexadecimal digits of the SHA-256 of its .tflite file.
HASH_DIGITS = 16


@dataclass(frozen=True, eq=False)
class Model:
    """A graph that reads one view's features and gives a logit for each label.

    `source_tflite` is the .tflite file that it was read from, if it was, so that its hash stays that file's.
    """

    info: ModelInfo
    graph: Graph
    source_tflite: bytes | None = None

    def __post_init__(self) -> None:
        info, view, features, logits = self.info, self.view, self.graph.input, self.graph.output
        if (info.view_version, info.sample_rate_hz) != (view.version, view.sample_rate_hz):
            raise InputError(
                f"the model was trained on version {info.view_version} of the {view.name} view at "
                f"{info.sample_rate_hz} Hz, but this release computes version {view.version} at "
                f"{view.sample_rate_hz} Hz: train it again"
            )
        if _squeezed(features.shape) != _squeezed(view.shape) or features.quantization != (INPUT_SCALE, 0):
            raise InputError(
                f"the model's input is {features.shape} with scale and zero point {features.quantization}, "
                f"but the {view.name} view gives {view.shape} with {(INPUT_SCALE, 0)}"
            )
        if logits.size != len(info.labels):
            raise InputError(f"the model has {logits.size} outputs but {len(info.labels)} labels")

    @cached_property
    def view(self) -> View:
        if self.info.view not in VIEWS:
            raise InputError(f"the model reads the view {self.info.view!r}, not one of {', '.join(VIEWS)}")
        return VIEWS[self.info.view]

    @cached_property
    def tflite(self) -> bytes:
        """The model as a .tflite file, metadata included: what a board holds and hands over."""
        from tinybearing_compiler.tflite_writer import write_tflite

        return self.source_tflite or write_tflite(self.graph, {METADATA_KEY: self.info.to_json().encode()})

    @cached_property
    def hash(self) -> str:
        return hashlib.sha256(self.tflite).hexdigest()[:HASH_DIGITS]


@dataclass(frozen=True, eq=False)
class ModelFile(NetworkFile):
    """Any int8 network on disk. `model` is None for one made elsewhere, which has none of our metadata."""

    model: Model | None

    @classmethod
    def of(cls, model: Model) -> "ModelFile":
        """The model as its own .tflite file."""
        return cls(model.tflite, model.graph, model.info.to_json(), model)


def shipped_models() -> list[str]:
    return sorted(path.stem for path in SHIPPED_DIR.glob("*.onnx"))


def model_path(name_or_path: str | Path) -> Path:
    name = str(name_or_path)
    if name in shipped_models():
        return SHIPPED_DIR / f"{name}.onnx"
    if not Path(name).is_file():
        raise InputError(f"{name} is neither a file nor a shipped model ({', '.join(shipped_models())})")
    return Path(name)


def read_model_file(name_or_path: str | Path) -> ModelFile:
    path = model_path(name_or_path)
    network = read_network(path, METADATA_KEY)
    with naming_file(path):
        return _with_model(network)


def parse_model_file(content: bytes) -> ModelFile:
    return _with_model(parse_network(content, METADATA_KEY))


def load_model(name_or_path: str | Path = DEFAULT_MODEL) -> Model:
    return _deployable(read_model_file(name_or_path), str(name_or_path))


def model_from_tflite(content: bytes) -> Model:
    return _deployable(parse_model_file(content), "the model")


def _deployable(file: ModelFile, name: str) -> Model:
    if file.model is None:
        raise InputError(f"{name} names no view or labels, so only `export` and `bench` can take it")
    return file.model


def _with_model(file: NetworkFile) -> ModelFile:
    model = None
    if file.metadata is not None:
        model = Model(
            ModelInfo.from_json(file.metadata), file.graph, file.content if file.is_tflite else None
        )
    return ModelFile(file.content, file.graph, file.metadata, model)


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [size for size in shape if size > 1]
