"""Follows a board's live windows, and verifies each from the state and samples that it streams."""

import time
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from tinybearing.decision import STATE_BYTES, State
from tinybearing.model import Model
from tinybearing.protocol.description import Description
from tinybearing.protocol.messages import Chunk, Region, Result, Watch
from tinybearing.window import Window, WindowFlags
from tinybearing_host.link import Link
from tinybearing_host.link.regions import assemble
from tinybearing_host.monitor.parity import CheckedWindow, check_parity, state_crc

# More than the chunks of any window that fits a board.
KEPT_CHUNKS = 256


def live_windows(link: Link, board: Description, model: Model | None) -> Iterator[CheckedWindow]:
    """A window whose state, samples or features did not all arrive comes out unchecked."""
    chunks: deque[Chunk] = deque(maxlen=KEPT_CHUNKS)
    state: State | None = None
    last: Result | None = None
    renew_at = 0.0
    while True:
        # A host that has fallen behind catches up first, or the state would come too late to be of use.
        if not link.is_behind or time.monotonic() >= renew_at:
            link.ask(Watch(send_state=model is not None and state is None))
            renew_at = time.monotonic() + 2 * link.line.resend_s
        result = _collect(link, chunks, renew_at)
        if result and result != last:  # A line can repeat a whole frame.
            last, own = result, [chunk for chunk in chunks if chunk.window == result.window]
            chunks.clear()
            checked, state = _verify(result, own, board, model, state)
            yield checked


def _collect(link: Link, chunks: deque[Chunk], renew_at: float) -> Result | None:
    """None when it is time to tell the board that the host is still here."""
    while message := link.listen(renew_at - time.monotonic()):
        if isinstance(message, Result):
            return message
        if isinstance(message, Chunk):
            chunks.append(message)
    return None


def _verify(
    result: Result, chunks: list[Chunk], board: Description, model: Model | None, state: State | None
) -> tuple[CheckedWindow, State | None]:
    start_s = (result.window - 1) * board.window_samples / board.sample_rate_hz
    window = _window(result, chunks, start_s)
    checked = CheckedWindow(result, window, start_s)
    features = assemble(chunks, Region.FEATURES, board.feature_bytes)
    if sent_state := assemble(chunks, Region.STATE, STATE_BYTES):
        with suppress(ValueError):
            state = State.from_bytes(sent_state)
    if not (model and window and features and state) or state_crc(state) != result.inputs.state_crc:
        return checked, None
    mismatch, state = check_parity(model, window, state, features, result)
    return replace(checked, compared=True, mismatch=mismatch), None if mismatch else state


def _window(result: Result, chunks: list[Chunk], start_s: float) -> Window | None:
    judged = result.inputs
    samples = assemble(chunks, Region.SAMPLES, 2 * judged.sample_count)
    if not samples or zlib.crc32(samples) != judged.samples_crc:
        return None
    return Window(np.frombuffer(samples, "<i2"), judged.scale, WindowFlags(judged.flags), start_s)
