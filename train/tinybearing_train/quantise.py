"""A float network to int8 ONNX, in the quantise-dequantise form that the graph reader lowers."""

import copy
import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from tinybearing.views.view import INPUT_SCALE
from tinybearing_train.inference import network_input
from tinybearing_train.networks.blocks import ConvNorm
from tinybearing_train.networks.network import Network

INPUT_NAME = "features"
OUTPUT_NAME = "logits"
OPSET = 18


def fold_normalisation(network: Network) -> Network:
    """A copy with each batch normalisation merged into its convolution, as the device runs it."""
    folded = copy.deepcopy(network).eval()
    for block in folded.modules():
        if isinstance(block, ConvNorm):
            convolution, normalisation, _ = block
            if isinstance(convolution, nn.Conv2d) and isinstance(normalisation, nn.BatchNorm2d):
                block[0], block[1] = fuse_conv_bn_eval(convolution, normalisation), nn.Identity()
    return folded


def quantise(network: Network, features: NDArray[np.int8]) -> onnx.ModelProto:
    """Post-training quantisation: each activation's range is calibrated on `features`."""
    with _quiet_libraries(), tempfile.TemporaryDirectory() as folder:
        exported = _export(network, features[:1])
        path = Path(folder) / "model.onnx"
        quantize_static(
            exported,
            path,
            _CalibrationReader(features),
            op_types_to_quantize=sorted({node.op_type for node in exported.graph.node}),
            per_channel=True,
            activation_type=QuantType.QInt8,
            weight_type=QuantType.QInt8,
            # Unless quantising is forced, a network that starts by pooling keeps a float input.
            extra_options={
                "TensorQuantOverrides": _quantisation_overrides(exported),
                "ForceQuantizeNoInputCheck": True,
            },
        )
        model = onnx.load(path)
    # The exporter's metadata holds stack traces, with the paths of the machine that trained the model.
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    return model


def _export(network: Network, example: NDArray[np.int8]) -> onnx.ModelProto:
    folded = fold_normalisation(network).to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    program = torch.onnx.export(
        folded,
        (network_input(example).contiguous(),),
        input_names=[INPUT_NAME],
        output_names=[OUTPUT_NAME],
        opset_version=OPSET,
        verbose=False,
    )
    assert program is not None
    return program.model_proto


def _quantisation_overrides(model: onnx.ModelProto) -> dict[str, list[dict[str, object]]]:
    """The input keeps the view's scale. Dense weights are quantised per tensor, as CMSIS-NN needs."""
    dense = [node.input[1] for node in model.graph.node if node.op_type == "Gemm"]
    return {
        INPUT_NAME: [{"scale": np.array(INPUT_SCALE, np.float32), "zero_point": np.array(0, np.int8)}],
        **{name: [{"symmetric": True}] for name in dense},
    }


class _CalibrationReader(CalibrationDataReader):
    def __init__(self, features: NDArray[np.int8]) -> None:
        self._inputs = (
            {INPUT_NAME: network_input(example[None]).contiguous().numpy()} for example in features
        )

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._inputs, None)


@contextmanager
def _quiet_libraries() -> Iterator[None]:
    """The exporter and the quantiser give advice that a user cannot act on."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
