"""Rewrites, with the same bits, what TensorFlow's converter says in a roundabout way.

With the batch size left open, as Keras leaves it, the shapes inside these stretches are placeholders.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from tinybearing_compiler.graph import Add, Conv, Depthwise, Reshape, Tensor
from tinybearing_compiler.graph.fixed_point import widen
from tinybearing_compiler.graph.layer import EVERY_INT8
from tinybearing_compiler.graph.operation import Constant, Operation
from tinybearing_compiler.graph.sliding import TFLITE_VALID

CODES = ("BATCH_TO_SPACE_ND", "SPACE_TO_BATCH_ND", "SUB")


def plain_operations(operations: Iterable[Operation]) -> Iterator[Operation]:
    remaining = iter(operations)
    resized: dict[object, Tensor] = {}
    for stored in remaining:
        operation = replace(stored, inputs=tuple(resized.get(operand, operand) for operand in stored.inputs))
        if operation.code == "SPACE_TO_BATCH_ND":
            yield from _dilated_convolution(operation, remaining)
        elif operation.code == "SUB":
            yield from _subtraction(operation)
        elif operation.code in ("RESHAPE", "FULLY_CONNECTED"):
            resized[operation.output] = _with_every_row(operation)
            yield replace(operation, output=resized[operation.output])
        else:
            yield operation


def _with_every_row(operation: Operation) -> Tensor:
    """A dense layer along a sequence is a reshape to rows, and the file need not say how many."""
    output, size = operation.output, operation.tensor(0).size
    if operation.code == "FULLY_CONNECTED" and len(output.shape) == 2:
        shape = (size // operation.constant(1).data.shape[-1], output.shape[1])
    elif len(output.shape) == 2:
        shape = (size // output.shape[1], output.shape[1])
    else:
        return output
    return replace(output, shape=shape) if output.shape[0] == 1 < shape[0] else output


def _dilated_convolution(split: Operation, remaining: Iterator[Operation]) -> Iterator[Operation]:
    """SPACE_TO_BATCH_ND, a plain convolution and BATCH_TO_SPACE_ND, as one dilated convolution."""
    convolution = _next_beyond_reshapes(split, remaining, Conv.TFLITE_CODES + Depthwise.TFLITE_CODES)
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
    yield Operation("RESHAPE", (source,), image)
    yield Operation("PAD", (image, Constant(amounts)), padded)
    yield Operation(convolution.code, (padded, *convolution.inputs[1:]), convolved, options)
    yield Operation("RESHAPE", (convolved,), result)


def _next_beyond_reshapes(
    first: Operation, remaining: Iterator[Operation], codes: tuple[str, ...]
) -> Operation:
    latest = first
    for operation in remaining:
        if operation.inputs[0] is not latest.output or operation.code not in codes + Reshape.TFLITE_CODES:
            break
        if operation.code in codes:
            return operation
        latest = operation
    raise first.refusal("a split into batches is supported only around a dilated convolution")


def _subtraction(operation: Operation) -> Iterator[Operation]:
    """Adds the negative. Storing -1 - q at the zero point -1 - z negates exactly."""
    second = operation.tensor(1)
    negated = replace(
        second, zero_point=-1 - second.zero_point, data=None if second.data is None else ~second.data
    )
    if second.data is None:
        minus_one = Constant(np.array([-1], np.int8), np.ones(1, np.float32))
        yield Operation("MUL", (second, minus_one), negated)
    addition = Operation("ADD", (operation.tensor(0), negated), operation.output, operation.options)
    layer = Add.from_tflite(addition)
    first, centred = layer.rescaled(0, EVERY_INT8)[:, np.newaxis], widen(EVERY_INT8) - negated.zero_point
    subtracted = first - layer.input_multipliers[1].apply(-centred << layer.LEFT_SHIFT)
    if not np.array_equal(layer.requantize(subtracted), layer.run(EVERY_INT8[:, np.newaxis], EVERY_INT8)):
        raise operation.refusal("at these scales it rounds unlike an addition of the negative")
    yield addition
