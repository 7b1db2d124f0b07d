"""From a network's file to checked sources and their cost: every stage of the compiler, in order."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tinybearing_compiler.backends import DEFAULT_ENGINE, DEFAULT_OPTIMIZATION
from tinybearing_compiler.code_generation import DEFAULT_PREFIX, NetworkCode, generate_code
from tinybearing_compiler.cycle_model.cost import Cost
from tinybearing_compiler.emulation import EmulatedNetwork, GroupCost, NetworkProfile
from tinybearing_compiler.errors import InputError, JobError
from tinybearing_compiler.graph.tensor import INT8_MAX, INT8_MIN
from tinybearing_compiler.importers import NetworkFile, read_network
from tinybearing_compiler.target import Target

if TYPE_CHECKING:
    from tinybearing_compiler.importers.onnx.runtime_check import OnnxAgreement


@dataclass(frozen=True)
class TensorFormat:
    """An int8 input or output, in which each stored `q` stands for `(q - zero_point) * scale`."""

    shape: tuple[int, ...]
    scale: float
    zero_point: int


@dataclass(frozen=True)
class LayerCost:
    """A layer, with any that are fused into it. `name` is the first one's, and `operators` lists them all."""

    name: str
    operators: tuple[str, ...]
    cycles: int
    flash_bytes: int
    ram_bytes: int


@dataclass(frozen=True)
class CompiledNetwork:
    """What `compile_network` wrote, and what one run of it costs on the target by the cycle model.

    The RAM in `cost` is the arena and the stack. `onnx_runtime` is None for a .tflite file.
    """

    files: tuple[Path, ...]
    input: TensorFormat
    output: TensorFormat
    macs: int
    arena_bytes: int
    cost: Cost
    layers: tuple[LayerCost, ...]
    onnx_runtime: "OnnxAgreement | None"


def compile_network(
    network: str | Path | NetworkFile,
    out: str | Path,
    target: Target,
    *,
    engine: str = DEFAULT_ENGINE,
    optimize: str = DEFAULT_OPTIMIZATION,
    prefix: str = DEFAULT_PREFIX,
) -> CompiledNetwork:
    """Compiles an int8 .tflite or quantised ONNX file, and writes its sources into the folder `out`.

    `prefix` starts the name of every file, symbol and macro. Nothing is written unless the code fits the
    target, and gives the reference's bits on an emulated Cortex-M4. Raises InputError for a network or an
    argument that cannot be used, and JobError where a check or the Arm compiler fails.
    """
    file = network if isinstance(network, NetworkFile) else read_network(Path(network))
    graph = file.graph
    code = generate_code(graph, target, engine, optimize, prefix)
    emulated = EmulatedNetwork(code)
    emulated.require_flash_fit()
    agreement = None if file.is_tflite else _onnx_agreement(file.content)
    profile = _checked_profile(emulated)
    return CompiledNetwork(
        files=_write_sources(code, Path(out)),
        input=TensorFormat(graph.input.shape, *graph.input.quantization),
        output=TensorFormat(graph.output.shape, *graph.output.quantization),
        macs=graph.macs,
        arena_bytes=code.arena_bytes,
        cost=profile.cost,
        layers=tuple(map(_layer_cost, profile.groups)),
        onnx_runtime=agreement,
    )


def _onnx_agreement(content: bytes) -> "OnnxAgreement":
    from tinybearing_compiler.importers.onnx.runtime_check import check_against_onnx_runtime

    return check_against_onnx_runtime(content)


def _checked_profile(emulated: EmulatedNetwork) -> NetworkProfile:
    code = emulated.code
    values = np.random.default_rng(0).integers(INT8_MIN, INT8_MAX + 1, code.graph.input.shape, np.int8)
    if wrong := emulated.first_wrong_group(values):
        raise JobError(
            f"the {code.engine} engine's layer {wrong.layers[0].name!r} differs from the reference, "
            "so nothing was written: try another `engine`"
        )
    return emulated.profile(values)


def _layer_cost(cost: GroupCost) -> LayerCost:
    layers = cost.group.layers
    operators = tuple(layer.kind for layer in layers)
    return LayerCost(layers[0].name, operators, cost.timing.cycles, cost.flash_bytes, cost.ram_bytes)


def _write_sources(code: NetworkCode, out: Path) -> tuple[Path, ...]:
    """All are written aside first, so that a full disk leaves the earlier sources whole."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out) as aside:
            for name, text in code.files.items():
                Path(aside, name).write_text(text, encoding="utf-8")
            # An earlier compilation may have left assembly that this one does not replace.
            (out / code.assembly_file).unlink(missing_ok=True)
            return tuple(Path(aside, name).replace(out / name) for name in code.files)
    except OSError as error:
        raise InputError(f"cannot write the sources to {out}: {error.strerror or error}") from error
