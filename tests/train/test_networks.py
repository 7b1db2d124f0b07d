import pytest
import torch

from tinybearing_compiler.errors import InputError
from tinybearing_train.augmentations import AUGMENTATIONS
from tinybearing_train.networks import NETWORKS


def output_shapes(layers, features):
    shapes = []
    for layer in layers:
        features = layer(features)
        shapes.append(tuple(features.shape[1:]))
    return shapes


@pytest.mark.parametrize(
    ("name", "widths", "dense"),
    [
        ("mobilenet-teacher", [16, 24, 40, 80, 112, 160], [1024, 128, 8]),
        ("mobilenet-student", [8, 12, 20, 40, 56, 80], [512, 64, 8]),
    ],
)
def test_a_mobilenet_has_the_papers_layers(name, widths, dense):
    network = NETWORKS[name]((128, 128, 1), 8, 1.0, 0.2).eval()
    stem, *blocks, pooled, _ = output_shapes(network.body, torch.zeros(1, 1, 128, 128))
    assert stem == (widths[0], 64, 64)
    assert [shape[0] for shape in blocks] == widths
    assert pooled == (widths[-1],)
    assert [layer.out_features for layer in network.modules() if isinstance(layer, torch.nn.Linear)] == dense


@pytest.mark.parametrize(
    ("name", "units"),
    [
        ("spectrum-teacher", [(256, 256), (256, 256), (512, 128), (512, 128), (1024, 64), (1024, 64)]),
        ("spectrum-student", [(512, 128), (1024, 64)]),
    ],
)
def test_a_spectrum_resnet_has_the_papers_outputs(name, units):
    network = NETWORKS[name]((1, 1024, 1), 4, 1.0, 0.0).eval()
    *maps, flat, embedding = output_shapes(network.body, torch.zeros(1, 1, 1, 1024))
    assert [(channels, length) for channels, _, length in maps] == [(64, 512), (64, 256), *units, (1024, 2)]
    assert (flat, embedding) == ((2048,), (512,))


def test_a_spectrum_network_refuses_an_image():
    with pytest.raises(InputError, match="spectrum view"):
        NETWORKS["spectrum-student"]((64, 64, 1), 4, 1.0, 0.0)


@pytest.mark.parametrize("name", ["flip", "speed"])
def test_an_augmentation_of_time_refuses_a_spectrum(name):
    with pytest.raises(InputError, match="along time"):
        AUGMENTATIONS[name](torch.zeros(2, 1, 1, 1024))


@pytest.mark.parametrize(
    ("name", "shape"), [*((name, (64, 64)) for name in AUGMENTATIONS), ("colour", (1, 1024))]
)
def test_an_augmentation_changes_each_example_in_its_own_way(name, shape):
    torch.manual_seed(0)
    batch = torch.rand(1, 1, *shape).repeat(8, 1, 1, 1)
    changed = AUGMENTATIONS[name](batch)
    assert changed.shape == batch.shape
    assert changed.isfinite().all()
    assert len(changed.unique(dim=0)) > 1


def test_a_faster_shaft_crowds_the_impacts_and_keeps_their_frequency():
    torch.manual_seed(0)
    image = torch.full((16, 1, 64, 64), -2.0)
    image[:, :, 20, ::16] = 2.0
    impacts = AUGMENTATIONS["speed"](image) > 0.5
    assert impacts.any(dim=3).nonzero()[:, 2].unique().tolist() == [20]
    assert (impacts & ~impacts.roll(1, dims=3)).sum() > 1.3 * (image > 0).sum()
