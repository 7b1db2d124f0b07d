import os
import subprocess
import sys

import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from tinybearing_train.examples import Examples
from tinybearing_train.loop import fit
from tinybearing_train.networks.network import Network
from tinybearing_train.onednn import SafeConvolutions
from tinybearing_train.stage import Stage

STAGE = Stage(network="resnet", width=0.25, epochs=1, steps_per_epoch=4, batch_size=16)


class CallsConv2d(nn.Module):
    """A user's own layer, which is no `nn.Conv2d`."""

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(4, 2, 1, 1))

    def forward(self, features):
        return torch.conv2d(features, weight=self.weight, stride=[1, 2], padding="valid")


def fit_narrow_networks():
    """Each has a strided 1x1 convolution of fewer than 8 channels."""
    torch.set_num_threads(1)
    features = np.random.default_rng(0).integers(-99, 99, (16, 64, 64, 2), np.int8)
    examples = Examples(features, np.arange(16) % 2)
    networks = [STAGE.build(examples.shape, 2)]
    for layer in (CallsConv2d(), nn.ConvTranspose2d(2, 4, 1, stride=2, output_padding=1)):
        networks.append(Network(nn.Sequential(layer, nn.AdaptiveAvgPool2d(1), nn.Flatten()), nn.Linear(4, 2)))
    for network in networks:
        fit(network, STAGE, examples)
    print(f"trained {len(networks)}")


def test_narrow_networks_train_on_an_avx2_processor():
    """oneDNN reads its limit once, so this needs a new process."""
    environment = {**os.environ, "ONEDNN_MAX_CPU_ISA": "AVX2"}
    finished = subprocess.run([sys.executable, __file__], env=environment, capture_output=True, text=True)
    assert (finished.returncode, finished.stdout) == (0, "trained 3\n"), finished.stderr


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


@settings(max_examples=200)
@given(
    layer_type=st.sampled_from([nn.Conv2d, nn.ConvTranspose2d]),
    kernel=st.just((1, 1)) | pairs(1, 2),
    stride=pairs(1, 3),
    padding=st.just((0, 0)) | pairs(0, 1),
    groups=st.integers(1, 2),
    size=pairs(3, 8),
)
def test_a_convolution_keeps_its_values_and_gradients(layer_type, kernel, stride, padding, groups, size):
    """In double precision, which PyTorch does not hand to oneDNN."""
    torch.manual_seed(0)
    layer = layer_type(4, 6, kernel, stride, padding, groups=groups).double()
    features = torch.randn(2, 4, *size, dtype=torch.float64, requires_grad=True)

    def with_gradients(output):
        return output, *torch.autograd.grad(output.square().sum(), (features, *layer.parameters()))

    with SafeConvolutions():
        output = layer(features)
    torch.testing.assert_close(with_gradients(output), with_gradients(layer(features)))


if __name__ == "__main__":
    fit_narrow_networks()
