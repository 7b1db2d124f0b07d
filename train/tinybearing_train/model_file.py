"""From a network to a model file, and back."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx.numpy_helper import to_array
from pydantic import ValidationError

from tinybearing.model import METADATA_KEY, Model, ModelInfo, load_model, parse_model_file, read_model_file
from tinybearing.views.view import View
from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph import reference
from tinybearing_train.examples import Examples
from tinybearing_train.networks.network import Network
from tinybearing_train.quantise import fold_normalisation, quantise
from tinybearing_train.stage import Stage

# Bounds the time that finding the activations' ranges takes: a chosen round figure.
MAX_CALIBRATION_EXAMPLES = 512


def check_model_suffix(path: Path) -> None:
    """Called before any training, so that a mistyped path never replaces a file of another kind."""
    if path.suffix != ".onnx":
        raise InputError(f"a model's file name must end in .onnx, and {path} does not")


def model_info(
    view: View,
    labels: Sequence[str],
    stage: Stage,
    datasets: frozenset[str],
    thresholds: Mapping[str, float],
    **provenance: Any,
) -> ModelInfo:
    """`stage` is the one that built the network, which `read_network` needs to build it again."""
    built_by = {"tinybearing": version("tinybearing"), "stage": stage.model_dump(mode="json")}
    provenance = {**built_by, "datasets": sorted(datasets), **provenance}
    return ModelInfo(
        view.name, view.version, view.sample_rate_hz, tuple(labels), dict(thresholds), provenance
    )


def deploy(network: Network, calibration: Examples, info: ModelInfo) -> tuple[Model, bytes]:
    """The int8 model, lowered as the device will run it, and the content of its file."""
    quantised = quantise(network, calibration.subsample(MAX_CALIBRATION_EXAMPLES).features)
    onnx.helper.set_model_props(quantised, {METADATA_KEY: info.to_json()})
    content = quantised.SerializeToString()
    model = parse_model_file(content).model
    assert model is not None
    return model, content


def classify_int8(model: Model, features: NDArray[np.int8]) -> NDArray[np.int64]:
    """The class that the device would predict for each example."""
    return np.array([reference.run(model.graph, example).argmax() for example in features], np.int64)


def read_network(name_or_path: str | Path) -> tuple[Network, Stage]:
    """The float network of a model from `deploy`, with its int8 weights dequantised, and its stage."""
    model, file = load_model(name_or_path), read_model_file(name_or_path)
    not_ours = InputError(
        f"{name_or_path} is not an ONNX file from `tinybearing train`, so it cannot be tuned"
    )
    if file.is_tflite:
        raise not_ours
    try:
        stage = Stage.model_validate(model.info.provenance.get("stage"))
        network = fold_normalisation(stage.build(model.view.shape, len(model.info.labels)))
        stored = _dequantised_weights(onnx.load_from_string(file.content))
        network.load_state_dict({name: stored[name] for name in network.state_dict()})
    except (ValidationError, KeyError, RuntimeError) as error:
        raise not_ours from error
    return network, stage


def _dequantised_weights(model: onnx.ModelProto) -> dict[str, torch.Tensor]:
    constants = {constant.name: to_array(constant) for constant in model.graph.initializer}
    weights = {}
    for node in model.graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in constants:
            values, scale, zero_point = (constants[name].astype(np.float64) for name in node.input)
            per_channel = (-1,) + (1,) * (values.ndim - 1)
            dequantised = (values - zero_point.reshape(per_channel)) * scale.reshape(per_channel)
            weights[node.input[0].removesuffix("_quantized")] = torch.tensor(dequantised, dtype=torch.float32)
    return weights
