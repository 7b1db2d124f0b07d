"""Has a board judge a recording's windows, on throwaway state."""

import time
import zlib
from collections.abc import Iterator
from dataclasses import replace

from tinybearing.decision import STATE_BYTES, State
from tinybearing.machine import Machine
from tinybearing.model import Model
from tinybearing.protocol.description import Description
from tinybearing.protocol.messages import Chunk, Refusal, RefusalCause, Region, Result, RunWindow
from tinybearing.window import Window
from tinybearing_host.link import BoardRestarted, Link
from tinybearing_host.link.ports import LinkDown
from tinybearing_host.link.regions import assemble, expect, read_region, write_region
from tinybearing_host.monitor.parity import CheckedWindow, check_parity


class Replay:
    """Keeps its place and the decision's state, so it goes on where it was after a reset or a lost link.

    The state is the reference's; with no model to compute that, it is read back from the board.
    """

    def __init__(self, windows: Iterator[Window], machine: Machine) -> None:
        self._windows, self._machine = windows, machine
        self._window = next(windows, None)
        self._state = State().to_bytes()

    def checked_windows(self, link: Link, board: Description, model: Model | None) -> Iterator[CheckedWindow]:
        while (window := self._window) is not None:
            result, features = self._judge(link, window, board.feature_bytes)
            if model:
                mismatch, state = check_parity(model, window, State.from_bytes(self._state), features, result)
                next_state = state.to_bytes()
            else:
                mismatch, next_state = None, read_region(link, Region.STATE, STATE_BYTES)
                if zlib.crc32(next_state) != result.next_state_crc:
                    raise BoardRestarted
            yield CheckedWindow(result, window, window.start_s, compared=model is not None, mismatch=mismatch)
            self._window, self._state = next(self._windows, None), next_state

    def _judge(self, link: Link, window: Window, feature_bytes: int) -> tuple[Result, bytes]:
        samples = window.samples.astype("<i2").tobytes()
        checksums = zlib.crc32(samples), zlib.crc32(self._state)
        request = RunWindow(self._machine, len(window.samples), window.scale, *checksums, window.flags)
        write_region(link, Region.SAMPLES, samples)
        give_up = time.monotonic() + 3 * link.line.patience_s
        chunks: list[Chunk] = []
        while time.monotonic() < give_up:
            answer = link.ask(request, chunks)
            if answer == Refusal(RefusalCause.STALE_SAMPLES):
                write_region(link, Region.SAMPLES, samples)
            elif answer == Refusal(RefusalCause.STALE_STATE):
                write_region(link, Region.STATE, self._state)
            else:
                result = expect(Result, answer)
                if features := assemble(chunks, Region.FEATURES, feature_bytes):
                    return replace(result, inputs=request), features
        raise LinkDown(f"{link.line.port} is too noisy to carry a window: check its wiring and ground")
