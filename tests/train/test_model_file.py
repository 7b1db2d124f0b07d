import numpy as np
import onnxruntime
import pytest
import torch

from tinybearing.model import load_model
from tinybearing.views import VIEWS
from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph import reference
from tinybearing_train.examples import Examples
from tinybearing_train.inference import network_input, predict
from tinybearing_train.model_file import deploy, model_info, read_network
from tinybearing_train.stage import Stage

LABELS = ("healthy", 'a "quoted" */ <script>', "=outer")
VIEW_OF = {
    "mobilenet-student": "image",
    "resnet": "image",
    "shufflenet": "image",
    "ghostnet": "image",
    "spectrum-student": "spectrum",
    "band-levels": "spectrum",
}


def int8_logits(model, features):
    output = model.graph.output
    steps = np.array([reference.run(model.graph, one).ravel() for one in features], float)
    return (steps - output.zero_point) * output.scale


def correlation(first, second):
    return np.corrcoef(*(np.ravel(logits - logits.mean(axis=0)) for logits in (first, second)))[0, 1]


@pytest.mark.parametrize("name", VIEW_OF)
def test_a_network_goes_to_a_file_and_back_with_the_same_answers(name, tmp_path):
    view, stage = VIEWS[VIEW_OF[name]], Stage(network=name, width=0.25, epochs=1)
    random = np.random.default_rng(0)
    features = random.normal(random.uniform(-40, 40, (16, 1, 1, 1)), 20, (16, *view.shape)).astype(np.int8)
    network = stage.build(view.shape, len(LABELS))
    torch.optim.swa_utils.update_bn([network_input(features)], network)

    info = model_info(view, LABELS, stage, frozenset({"rig"}), {})
    _, content = deploy(network, Examples(features, np.zeros(16, np.int64)), info)
    (tmp_path / "model.onnx").write_bytes(content)
    model = load_model(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(content)
    by_runtime = [session.run(None, {"features": network_input(one[None]).numpy()})[0][0] for one in features]

    expected = predict(network, features).logits.numpy()
    rebuilt, rebuilt_stage = read_network(tmp_path / "model.onnx")
    assert (model.info, rebuilt_stage) == (info, stage)
    assert correlation(int8_logits(model, features), expected) > 0.97
    assert correlation(np.array(by_runtime), expected) > 0.97
    assert correlation(predict(rebuilt, features).logits.numpy(), expected) > 0.99
    assert b"site-packages" not in content, "a model must not hold the paths of the machine that made it"


def test_a_tflite_file_cannot_be_rebuilt(tmp_path):
    (tmp_path / "model.tflite").write_bytes(load_model("spectrum-cwru").tflite)
    with pytest.raises(InputError, match="not an ONNX file"):
        read_network(tmp_path / "model.tflite")
