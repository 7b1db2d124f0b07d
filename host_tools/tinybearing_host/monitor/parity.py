"""Holds what a board computed to the Python reference, bit for bit."""

import zlib
from dataclasses import dataclass

import numpy as np

from tinybearing.decision import State
from tinybearing.model import Model
from tinybearing.pipeline import judge
from tinybearing.protocol.messages import Result
from tinybearing.window import Window


@dataclass(frozen=True)
class Mismatch:
    stage: str
    detail: str


@dataclass(frozen=True)
class CheckedWindow:
    """One window from the board. It is verified if it was `compared` and has no `mismatch`."""

    result: Result
    window: Window | None
    start_s: float
    compared: bool = False
    mismatch: Mismatch | None = None


def state_crc(state: State) -> int:
    return zlib.crc32(state.to_bytes())


def check_parity(
    model: Model, window: Window, state: State, features: bytes, result: Result
) -> tuple[Mismatch | None, State]:
    """The first stage that differs, if any, and the reference's next state."""
    reference, next_state = judge(model, window, result.inputs.machine, state)
    labels = model.info.labels
    stages = [
        ("features", np.frombuffer(features, np.int8), reference.features.values.ravel()),
        ("shaft speed", [result.shaft_millirpm], [reference.features.signs.shaft_millirpm]),
        ("logits", result.logits[: len(labels)], reference.logits),
        ("levels", list(result.levels), list(reference.levels.to_bytes())),
        ("decision", list(result.decision), list(reference.decision.to_bytes(labels))),
        ("state", [result.next_state_crc], [state_crc(next_state)]),
    ]
    for stage, board, host in stages:
        board_values, host_values = np.asarray(board), np.asarray(host)
        differing = np.flatnonzero(board_values != host_values)
        if differing.size:
            first = differing[0]
            detail = (
                f"{differing.size} of {host_values.size} values differ; "
                f"at index {first} the board has {board_values[first]} and the host {host_values[first]}"
            )
            return Mismatch(stage, detail), next_state
    return None, next_state
