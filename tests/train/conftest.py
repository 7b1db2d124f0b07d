import os
from pathlib import Path

import pytest
import torch

from tests.train.simulated_rigs import write_rigs
from tinybearing.datasets.manifest import read_manifest

torch.set_num_threads(1)


@pytest.fixture(scope="session")
def manifest_path(tmp_path_factory):
    return write_rigs(tmp_path_factory.mktemp("rigs"))


@pytest.fixture(scope="session")
def manifest(manifest_path):
    return read_manifest(manifest_path)


@pytest.fixture(scope="session")
def models_dir(tmp_path_factory):
    """For models that take minutes to train. Those in TINYBEARING_MODELS are kept, and used again."""
    return Path(os.environ.get("TINYBEARING_MODELS") or tmp_path_factory.mktemp("models"))
