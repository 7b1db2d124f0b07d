"""What an engine gives for one step of a network."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Kernel:
    """Generated code for one step. Every symbol that it defines starts with the step's name.

    `statements` is the body of a C function that has `const int8_t *input0`, `input1` and so on (one for
    each input that is not a constant, in the layer's order), `int8_t *output`, and `void *scratch`.
    All are word-aligned. `definitions` stands before that function, and `assembly` in a file of its own.
    `shared` holds `#include` lines and C functions, each written once however many kernels list it.

    `lead_bytes` lets the output overlap the largest input, where nothing else needs that: the output may then
    start so far before it, or further unless `lead_is_exact`. With 0 the kernel works in place; with None
    they must be apart.
    """

    statements: str
    definitions: str = ""
    assembly: str = ""
    shared: tuple[str, ...] = ()
    scratch_bytes: int = 0
    lead_bytes: int | None = None
    lead_is_exact: bool = True
