"""Writes a graph as a fully int8 .tflite file. The same graph always gives the same bytes."""

from collections.abc import Mapping, Sequence
from typing import Any

import flatbuffers
import numpy as np
import tflite
from numpy.typing import NDArray

from tinybearing_compiler.graph.network import Graph
from tinybearing_compiler.graph.operation import Constant, Operation
from tinybearing_compiler.graph.rewrites import for_tflite
from tinybearing_compiler.graph.tensor import Tensor
from tinybearing_compiler.graph.tflite_schema import DTYPES, FILE_IDENTIFIER, SCHEMA_VERSION, builtin

BUFFER_ALIGNMENT_BYTES = 16
LAST_ONE_BYTE_CODE = 127
TENSOR_TYPES = {dtype: code for code, dtype in DTYPES.items()}


def tflite_operations(graph: Graph) -> list[Operation]:
    return [layer.to_tflite() for layer in for_tflite(graph).layers]


def write_tflite(graph: Graph, metadata: Mapping[str, bytes]) -> bytes:
    file = _File()
    operations = tflite_operations(graph)
    codes = list(dict.fromkeys(operation.code for operation in operations))
    inputs = file.integers([file.index_of(graph.input)])
    operators = [file.operator(operation, codes.index(operation.code)) for operation in operations]
    subgraph = file.table(
        "SubGraph",
        Inputs=inputs,
        Outputs=file.integers([file.index_of(graph.output)]),
        Operators=file.tables(operators),
        Tensors=file.tables(file.tensors),
    )
    entries = [
        file.table("Metadata", Name=file.builder.CreateString(name), Buffer=file.buffer(content))
        for name, content in metadata.items()
    ]
    model = file.table(
        "Model",
        Version=SCHEMA_VERSION,
        OperatorCodes=file.tables([file.operator_code(code) for code in codes]),
        Subgraphs=file.tables([subgraph]),
        Metadata=file.tables(entries),
        Buffers=file.tables(file.buffers),
    )
    file.builder.Finish(model, FILE_IDENTIFIER)
    return bytes(file.builder.Output())


class _File:
    """A flatbuffer being built. Equal vectors and buffers are stored once, which keeps small models small."""

    def __init__(self) -> None:
        self.builder = flatbuffers.Builder()
        self.tensors: list[int] = []
        self.buffers = [self.table("Buffer")]
        self._tensor_indices: dict[Tensor | Constant, int] = {}
        self._buffer_indices: dict[bytes, int] = {}
        self._vectors: dict[tuple[str, bytes], int] = {}

    def table(self, kind: str, **fields: Any) -> int:
        getattr(tflite, f"{kind}Start")(self.builder)
        for name, value in fields.items():
            getattr(tflite, f"{kind}Add{name}")(self.builder, value)
        return getattr(tflite, f"{kind}End")(self.builder)

    def tables(self, offsets: Sequence[int]) -> int:
        self.builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.builder.PrependUOffsetTRelative(offset)
        return self.builder.EndVector()

    def vector(self, values: NDArray[Any]) -> int:
        key = (values.dtype.str, values.tobytes())
        if key not in self._vectors:
            self._vectors[key] = self.builder.CreateNumpyVector(values)
        return self._vectors[key]

    def integers(self, values: Sequence[int]) -> int:
        return self.vector(np.array(values, np.int32))

    def buffer(self, content: bytes) -> int:
        if content not in self._buffer_indices:
            self._buffer_indices[content] = len(self.buffers)
            self.builder.Prep(BUFFER_ALIGNMENT_BYTES, len(content))
            self.buffers.append(self.table("Buffer", Data=self.builder.CreateByteVector(content)))
        return self._buffer_indices[content]

    def index_of(self, operand: Tensor | Constant) -> int:
        if operand not in self._tensor_indices:
            self._tensor_indices[operand] = len(self.tensors)
            self.tensors.append(self.table("Tensor", **self._tensor_fields(operand)))
        return self._tensor_indices[operand]

    def _tensor_fields(self, operand: Tensor | Constant) -> dict[str, int]:
        data = operand.data
        if isinstance(operand, Tensor):
            shape, scales, axis = operand.shape, np.array([operand.scale], np.float32), 0
            fields = {"Name": self.builder.CreateSharedString(operand.name if data is None else "")}
        else:
            shape, scales, axis = operand.data.shape, operand.scales, operand.axis
            fields = {}
        if scales.size:
            fields["Quantization"] = self.table(
                "QuantizationParameters",
                Scale=self.vector(scales),
                ZeroPoint=self.vector(np.full(scales.size, operand.zero_point, np.int64)),
                QuantizedDimension=axis,
            )
        return fields | {
            "Shape": self.integers(shape),
            "Buffer": 0 if data is None else self.buffer(data.tobytes()),
            "Type": tflite.TensorType.INT8 if data is None else TENSOR_TYPES[data.dtype],
        }

    def operator(self, operation: Operation, code_index: int) -> int:
        fields = {
            "OpcodeIndex": code_index,
            "Inputs": self.integers(
                [self.index_of(operand) if operand else -1 for operand in operation.inputs]
            ),
            "Outputs": self.integers([self.index_of(operation.output)]),
        }
        if options := builtin(operation.code).options:
            fields["BuiltinOptions"] = self.table(options, **operation.options)
            fields["BuiltinOptionsType"] = getattr(tflite.BuiltinOptions, options)
        return self.table("Operator", **fields)

    def operator_code(self, code: str) -> int:
        number = getattr(tflite.BuiltinOperator, code)
        return self.table(
            "OperatorCode",
            BuiltinCode=number,
            Version=builtin(code).version,
            DeprecatedBuiltinCode=min(number, LAST_ONE_BYTE_CODE),
        )
