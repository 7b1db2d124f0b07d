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

MAX_CALIBRATION_EXAMPLES = 512


def model_info(
    view: View,
    labels: Sequence[str],
    stage: Stage,
    datasets: frozenset[str],
    thresholds: Mapping[str, float],
    **provenance: Any,
) -> ModelInfo:
    """`stage` is the one that built the network, which `read_network` needs to build it again."""
    made = {"tinybearing": version("tinybearing"), "stage": stage.model_dump(mode="json")}
    provenance = {**made, "datasets": sorted(datasets), **provenance}
    return ModelInfo(
        view.name, view.version, view.sample_rate_hz, tuple(labels), dict(thresholds), provenance
    )


def deploy(network: Network, calibration: Examples, info: ModelInfo) -> tuple[Model, bytes]:
    """The int8 model, lowered as the device will run it, and the content of its file."""
    quantised = quantise(network, calibration.spread(MAX_CALIBRATION_EXAMPLES).features)
    onnx.helper.set_model_props(quantised, {METADATA_KEY: info.to_json()})
    content = quantised.SerializeToString()
    model = parse_model_file(content).model
    assert model is not None
    return model, content


def classify_int8(model: Model, features: NDArray[np.int8]) -> NDArray[np.int64]:
    return np.array([reference.run(model.graph, one).argmax() for one in features], np.int64)


def read_network(name_or_path: str | Path) -> tuple[Network, Stage]:
    """The float network of a model that was trained here, with its int8 weights, to distil or tune."""
    model, file = load_model(name_or_path), read_model_file(name_or_path)
    refusal = InputError(
        f"{name_or_path} is not an ONNX file from `tinybearing train`, so it cannot be tuned"
    )
    if file.is_tflite:
        raise refusal
    try:
        stage = Stage.model_validate(model.info.provenance.get("stage"))
        network = fold_normalisation(stage.build(model.view.shape, len(model.info.labels)))
        stored = _dequantised_weights(onnx.load_from_string(file.content))
        network.load_state_dict({name: stored[name] for name in network.state_dict()})
    except (ValidationError, KeyError, RuntimeError) as error:
        raise refusal from error
    return network, stage


def _dequantised_weights(model: onnx.ModelProto) -> dict[str, torch.Tensor]:
    constants = {constant.name: to_array(constant) for constant in model.graph.initializer}
    weights = {}
    for node in model.graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in constants:
            values, scale, zero_point = (constants[name].astype(np.float64) for name in node.input)
            along_outputs = (-1,) + (1,) * (values.ndim - 1)
            real = (values - zero_point.reshape(along_outputs)) * scale.reshape(along_outputs)
            weights[node.input[0].removesuffix("_quantized")] = torch.tensor(real, dtype=torch.float32)
    return weights
