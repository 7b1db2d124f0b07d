"""Writes a graph as a fully int8 .tflite file. The same graph always gives the same bytes."""

from collections.abc import Mapping, Sequence
from typing import Any

import flatbuffers
import numpy as np
import tflite
from numpy.typing import NDArray

from tinybearing_compiler.graph import Graph, Tensor
from tinybearing_compiler.graph.tflite_operation import (
    CONSTANT_TYPES,
    FILE_IDENTIFIER,
    TfliteConstant,
    TfliteOperation,
)
from tinybearing_compiler.operators import TFLITE_BUILTINS

SCHEMA_VERSION = 3
# The schema asks for this alignment of each buffer's data.
BUFFER_ALIGNMENT_BYTES = 16
# The schema's older field for an operator's code is one signed byte. Larger codes put this value there.
LAST_ONE_BYTE_CODE = 127
TENSOR_TYPES = {dtype: getattr(tflite.TensorType, name) for name, dtype in CONSTANT_TYPES.items()}


def tflite_operations(graph: Graph) -> list[TfliteOperation]:
    return [layer.to_tflite() for layer in graph.for_tflite_micro().layers]


def write_tflite(graph: Graph, metadata: Mapping[str, bytes]) -> bytes:
    writer = _FlatbufferWriter()
    operations = tflite_operations(graph)
    codes = list(dict.fromkeys(operation.code for operation in operations))
    inputs = writer.integers([writer.index_of(graph.input)])
    operators = [writer.operator(operation, codes.index(operation.code)) for operation in operations]
    subgraph = writer.table(
        "SubGraph",
        Inputs=inputs,
        Outputs=writer.integers([writer.index_of(graph.output)]),
        Operators=writer.tables(operators),
        Tensors=writer.tables(writer.tensors),
    )
    entries = [
        writer.table("Metadata", Name=writer.builder.CreateString(name), Buffer=writer.buffer(content))
        for name, content in metadata.items()
    ]
    model = writer.table(
        "Model",
        Version=SCHEMA_VERSION,
        OperatorCodes=writer.tables([writer.operator_code(code) for code in codes]),
        Subgraphs=writer.tables([subgraph]),
        Metadata=writer.tables(entries),
        Buffers=writer.tables(writer.buffers),
    )
    writer.builder.Finish(model, FILE_IDENTIFIER)
    return bytes(writer.builder.Output())


class _FlatbufferWriter:
    """Equal vectors and buffers are stored once, which keeps small models small."""

    def __init__(self) -> None:
        self.builder = flatbuffers.Builder()
        self.tensors: list[int] = []
        self.buffers = [self.table("Buffer")]
        self._tensor_indices: dict[Tensor | TfliteConstant, int] = {}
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

    def index_of(self, operand: Tensor | TfliteConstant) -> int:
        if operand not in self._tensor_indices:
            self._tensor_indices[operand] = len(self.tensors)
            self.tensors.append(self.table("Tensor", **self._tensor_fields(operand)))
        return self._tensor_indices[operand]

    def _tensor_fields(self, operand: Tensor | TfliteConstant) -> dict[str, int]:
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

    def operator(self, operation: TfliteOperation, code_index: int) -> int:
        fields = {
            "OpcodeIndex": code_index,
            "Inputs": self.integers(
                [self.index_of(operand) if operand else -1 for operand in operation.inputs]
            ),
            "Outputs": self.integers([self.index_of(operation.output)]),
        }
        if options := TFLITE_BUILTINS[operation.code].options_table:
            fields["BuiltinOptions"] = self.table(options, **operation.options)
            fields["BuiltinOptionsType"] = getattr(tflite.BuiltinOptions, options)
        return self.table("Operator", **fields)

    def operator_code(self, code: str) -> int:
        number = getattr(tflite.BuiltinOperator, code)
        return self.table(
            "OperatorCode",
            BuiltinCode=number,
            Version=TFLITE_BUILTINS[code].version,
            DeprecatedBuiltinCode=min(number, LAST_ONE_BYTE_CODE),
        )
