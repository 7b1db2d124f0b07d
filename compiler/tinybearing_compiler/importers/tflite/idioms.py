"""Rewrites the patterns of several operators in which TensorFlow's converter spells a simpler one.

The bits stay the same. With the batch size left open, as Keras leaves it, the shapes inside these patterns
are placeholders.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from tinybearing_compiler.graph import Tensor
from tinybearing_compiler.graph.tflite_operation import TfliteConstant, TfliteOperation
from tinybearing_compiler.operators import TFLITE_LAYERS, Reshape
from tinybearing_compiler.operators.sliding_window import TFLITE_VALID

# The operators that are read only as parts of a dilated convolution.
DILATION_CODES = ("BATCH_TO_SPACE_ND", "SPACE_TO_BATCH_ND")


def without_idioms(operations: Iterable[TfliteOperation]) -> Iterator[TfliteOperation]:
    remaining = iter(operations)
    resized: dict[object, Tensor] = {}
    for stored in remaining:
        operation = replace(stored, inputs=tuple(resized.get(operand, operand) for operand in stored.inputs))
        if operation.code == "SPACE_TO_BATCH_ND":
            yield from _dilated_convolution(operation, remaining)
        elif operation.code in ("RESHAPE", "FULLY_CONNECTED"):
            resized[operation.output] = _with_every_row(operation)
            yield replace(operation, output=resized[operation.output])
        else:
            yield operation


def _with_every_row(operation: TfliteOperation) -> Tensor:
    """The operation's output with its true count of rows.

    The converter runs a dense layer along a sequence by reshaping it to rows, and may store their count as 1.
    """
    output, size = operation.output, operation.tensor(0).size
    if operation.code == "FULLY_CONNECTED" and len(output.shape) == 2:
        shape = (size // operation.constant(1).data.shape[-1], output.shape[1])
    elif len(output.shape) == 2:
        shape = (size // output.shape[1], output.shape[1])
    else:
        return output
    return replace(output, shape=shape) if output.shape[0] == 1 < shape[0] else output


def _dilated_convolution(
    split: TfliteOperation, remaining: Iterator[TfliteOperation]
) -> Iterator[TfliteOperation]:
    """SPACE_TO_BATCH_ND, a plain convolution and BATCH_TO_SPACE_ND, as one dilated convolution."""
    convolution = _next_beyond_reshapes(split, remaining, ("CONV_2D", "DEPTHWISE_CONV_2D"))
    join = _next_beyond_reshapes(convolution, remaining, ("BATCH_TO_SPACE_ND",))
    plain = {"Padding": TFLITE_VALID, "StrideH": 1, "StrideW": 1, "DilationHFactor": 1, "DilationWFactor": 1}
    if not plain.items() <= convolution.options.items() or split.integers(1) != join.integers(1):
        raise split.refusal("this operator is supported only as part of a dilated convolution")
    dilation = (1, *split.integers(1))[-2:]
    source, result = split.tensor(0), join.output
    amounts = np.zeros((4, 2), np.int64)
    amounts[5 - len(source.shape) : 3] = split.constant(2).data - join.constant(2).data
    image, convolved = (replace(t, shape=(1, *t.shape)[-4:]) for t in (source, result))
    padded = replace(image, name=split.output.name, shape=tuple((image.shape + amounts.sum(1)).tolist()))
    options = {**convolution.options, "DilationHFactor": dilation[0], "DilationWFactor": dilation[1]}
    yield TfliteOperation("RESHAPE", (source,), image)
    yield TfliteOperation("PAD", (image, TfliteConstant(amounts)), padded)
    yield TfliteOperation(convolution.code, (padded, *convolution.inputs[1:]), convolved, options)
    yield TfliteOperation("RESHAPE", (convolved,), result)


def _next_beyond_reshapes(
    first: TfliteOperation, remaining: Iterator[TfliteOperation], codes: tuple[str, ...]
) -> TfliteOperation:
    """The operation with one of `codes` that reads the output of `first`, through any reshapes."""
    latest = first
    for operation in remaining:
        is_reshape = TFLITE_LAYERS.get(operation.code) is Reshape
        if operation.inputs[0] is not latest.output or not (is_reshape or operation.code in codes):
            break
        if operation.code in codes:
            return operation
        latest = operation
    raise first.refusal("a split into batches is supported only around a dilated convolution")
