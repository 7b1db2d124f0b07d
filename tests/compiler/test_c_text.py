"""Numbers and users' text, written as C and read back by a compiler."""

import numpy as np

from tests.compiler.host_programs import output_of
from tinybearing_compiler import c_text


def test_numbers_read_back_exactly(tmp_path):
    arrays = [np.array([-(2**31), 2**31 - 1], np.int32), np.array([1e-30, -0.1, 3.0], np.float32)]
    definitions = "\n".join(c_text.array(f"a{index}", values) for index, values in enumerate(arrays))
    main = "int main(void) { fwrite(a0, sizeof a0, 1, stdout); fwrite(a1, sizeof a1, 1, stdout); }"
    files = {"main.c": f"#include <stdint.h>\n#include <stdio.h>\n{definitions}\n{main}"}
    assert output_of(["gcc", "-std=c11"], files, tmp_path) == b"".join(values.tobytes() for values in arrays)
