"""One file for each family of kernels. Each declares the layers that it serves, with `kernel_for`."""

import pkgutil
from importlib import import_module

from tinybearing_compiler.backends.thumb2.candidate import KERNEL_GENERATORS, Candidate
from tinybearing_compiler.backends.thumb2.kernel_spec import Constraints, KernelSpec
from tinybearing_compiler.backends.thumb2.kernels.elementwise import lookup
from tinybearing_compiler.backends.thumb2.kernels.fused import pointwise_and_depthwise
from tinybearing_compiler.graph import Layer

# Importing each file runs its declarations, so a new one needs no entry in a table.
for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")


def candidates_for(spec: KernelSpec, constraints: Constraints) -> list[Candidate]:
    layer = spec.layer
    if spec.producer:
        return list(pointwise_and_depthwise(spec, constraints))
    if layer.table is not None:
        return list(lookup(spec, constraints))
    layer.require(type(layer) in KERNEL_GENERATORS, "no kernel has been written for this operator")
    return list(KERNEL_GENERATORS[type(layer)].generate(spec, constraints))


def applies_table(layer: Layer) -> bool:
    """Whether the layer's kernel can pass its results through a lookup table as it stores them."""
    return type(layer) not in KERNEL_GENERATORS or KERNEL_GENERATORS[type(layer)].applies_table
