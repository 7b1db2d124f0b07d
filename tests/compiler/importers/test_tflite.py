""".tflite files from TensorFlow's own converter: read, rewritten and compiled, against TFLite Micro."""

import numpy as np
import pytest

from tests.compiler import keras_models
from tests.compiler.oracle import probing_inputs, tflite_micro_outputs
from tests.compiler.targets import CHIP
from tinybearing_compiler import tflite_micro
from tinybearing_compiler.backends import ENGINES
from tinybearing_compiler.code_generation import generate_code
from tinybearing_compiler.emulation import EmulatedNetwork
from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph import reference
from tinybearing_compiler.importers import read_network
from tinybearing_compiler.tflite_writer import write_tflite
from tinybearing_export.bench.keras_conversion import converted
from tinybearing_export.bench.mlperf_tiny import ARCHITECTURES, mlperf_tiny_path

SMALL = {
    "mobile-block": (keras_models.mobile_block, (16, 16, 3)),
    "branches": (keras_models.branches, (10, 12, 3)),
    "signal": (keras_models.signal, (96, 2)),
}


def path_of(name):
    return converted(*SMALL[name]) if name in SMALL else mlperf_tiny_path(name)


@pytest.mark.parametrize("name", [*SMALL, *ARCHITECTURES])
def test_the_reference_and_our_own_file_match_the_original_in_the_stated_arena(name):
    file = read_network(path_of(name))
    graph, inputs = file.graph, probing_inputs(file.graph.input)
    expected = tflite_micro_outputs(file.content, inputs)
    assert len({output.tobytes() for output in expected}) > 1

    np.testing.assert_array_equal([reference.run(graph, values) for values in inputs], expected, strict=True)
    rewritten = tflite_micro_outputs(write_tflite(graph, {}), inputs, tflite_micro.arena_bytes(graph))
    np.testing.assert_array_equal(rewritten, expected, strict=True)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", [*SMALL, *ARCHITECTURES])
def test_each_engine_fits_the_chip_and_matches_at_every_layer(name, engine):
    graph = read_network(path_of(name)).graph
    compiled = EmulatedNetwork(generate_code(graph, CHIP, engine))
    assert compiled.first_wrong_group(probing_inputs(graph.input)[0]) is None
    assert compiled.flash_bytes <= CHIP.flash_bytes
    assert compiled.code.arena_bytes <= CHIP.ram_bytes


def test_uint8_edges_and_an_open_batch_size_are_read_as_the_int8_model_between():
    file = read_network(converted(*SMALL["mobile-block"], edges="uint8", batch_size=None))
    inputs = probing_inputs(file.graph.input)
    expected = tflite_micro_outputs(file.content, [values.view(np.uint8) ^ 0x80 for values in inputs])
    outputs = [reference.run(file.graph, values).view(np.uint8) ^ 0x80 for values in inputs]
    np.testing.assert_array_equal(outputs, expected)


@pytest.mark.filterwarnings("ignore:(?s).*tf.lite.Interpreter is deprecated")
@pytest.mark.parametrize("network", [SMALL["signal"], SMALL["branches"], (keras_models.dilated, (96, 2))])
def test_float_edges_and_an_open_batch_size_give_what_tensorflow_gives(network):
    """Their inner shapes are placeholders, which TFLite Micro cannot run. TensorFlow rounds otherwise."""
    import tensorflow as tf

    file = read_network(converted(*network, edges="float32", batch_size=None))
    graph, kernels = file.graph, tf.lite.experimental.OpResolverType.BUILTIN_REF
    interpreter = tf.lite.Interpreter(model_content=file.content, experimental_op_resolver_type=kernels)
    run = interpreter.get_signature_runner()
    (input_name,) = run.get_input_details()
    for values in probing_inputs(graph.input):
        (expected,) = run(**{input_name: graph.input.dequantize(values).astype(np.float32)}).values()
        np.testing.assert_allclose(reference.run(graph, values), graph.output.quantize(expected), atol=1)


def test_an_operator_that_we_lack_is_named():
    with pytest.raises(InputError, match=r"layer '.*enlarge.*' \(TRANSPOSE_CONV\): .* not supported"):
        read_network(converted(keras_models.upsampling, (4, 4, 2)))
