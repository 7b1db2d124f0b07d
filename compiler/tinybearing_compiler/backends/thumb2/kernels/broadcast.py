"""The loops around an operator on two tensors, which broadcast as NumPy's do."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from tinybearing_compiler.backends.thumb2.assembler.builder import FunctionBuilder
from tinybearing_compiler.backends.thumb2.assembler.instructions import VirtualRegister
from tinybearing_compiler.backends.thumb2.assembler.loop_nest import (
    LoopDimension,
    loop_nest,
    merged,
    strides_of,
)
from tinybearing_compiler.backends.thumb2.candidate import Call, Candidate, feasible
from tinybearing_compiler.backends.thumb2.kernel_spec import Constraints, KernelSpec, OutputWriter
from tinybearing_compiler.graph import Layer

# The candidates for how many results are held in registers and then stored together.
BATCH_SIZES = (8, 4, 2, 1)
# An estimate of the code for one element, by which loops are unrolled.
ELEMENT_CODE_BYTES = 32

# Takes the smaller input's element, and gives the function from the larger input's element to the result.
# What depends on the smaller input alone is then computed once where it is broadcast.
ElementOperator = Callable[[VirtualRegister], Callable[[VirtualRegister], VirtualRegister]]


def larger_first(layer: Layer) -> list[int]:
    """The indices of the layer's two inputs, the one with more elements first."""
    return sorted(range(len(layer.inputs)), key=lambda index: -layer.inputs[index].size)


def broadcast_candidates(
    spec: KernelSpec, constraints: Constraints, make_operator: Callable[[FunctionBuilder], ElementOperator]
) -> Iterator[Candidate]:
    layer, order = spec.layer, larger_first(spec.layer)
    shape = layer.output.shape
    strides = [
        _strides(tensor.shape, len(shape)) for tensor in (*(layer.inputs[i] for i in order), layer.output)
    ]
    in_place = any(tensor.data is None and tensor.size == layer.output.size for tensor in layer.inputs)

    def candidate(batch: int) -> Candidate:
        builder = FunctionBuilder(f"{spec.name}_apply", constraints.flash_wait_states)
        large, output, small = map(builder.argument, range(3))
        writer = OutputWriter(builder, spec, constraints, layer.output.size)
        operator = make_operator(builder)
        dimensions = [
            LoopDimension(n, {large: a, small: b, output: c})
            for n, a, b, c in zip(shape, *strides, strict=True)
        ]
        axes = merged(dimensions) or [LoopDimension(1, {large: 0, small: 0, output: 0})]
        # The longest axis along which the smaller input is broadcast goes innermost, so it is loaded once.
        broadcast_axes = [axis for axis in axes if axis.strides[small] == 0 and axis.count >= batch // 2]
        inner = max(broadcast_axes, key=lambda axis: axis.count, default=axes[-1])
        inner_strides, unroll = inner.strides, constraints.unroll(2 * batch * ELEMENT_CODE_BYTES)

        def run() -> None:
            fixed = operator(builder.load("ldrsb", small)) if inner_strides[small] == 0 else None

            def apply(count: int) -> None:
                results = []
                for index in range(count):
                    bound = fixed or operator(builder.load("ldrsb", small, index * inner_strides[small]))
                    results.append(bound(builder.load("ldrsb", large, index * inner_strides[large])))
                writer.write(results, output, [index * inner_strides[output] for index in range(count)])

            loop_nest(builder, [replace(inner, tile=batch)], apply, unroll)

        loop_nest(builder, [axis for axis in axes if axis is not inner], run, unroll * batch // inner.count)
        call = Call(builder.finish(), spec.arguments[order[0]], "output", spec.arguments[order[1]])
        return Candidate([call], lead_bytes=0 if in_place else None, constants=spec.constants)

    return feasible(BATCH_SIZES, candidate)


def _strides(shape: Sequence[int], rank: int) -> list[int]:
    full = [1] * (rank - len(shape)) + list(shape)
    return [stride if size > 1 else 0 for size, stride in zip(full, strides_of(full), strict=True)]
