"""A training's state after its last whole epoch, named by everything that decides the result."""

import io
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import torch

from tinybearing.atomic_write import atomic_write


def checkpoint_path(folder: Path, *inputs: object) -> Path:
    return folder / f"{joblib.hash((version('tinybearing'), inputs))}.pt"


def save_checkpoint(path: Path, state: dict[str, Any]) -> None:
    content = io.BytesIO()
    torch.save(state, content)
    atomic_write(path, content.getvalue())


def load_checkpoint(path: Path) -> dict[str, Any]:
    state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    return state
