"""Requests and answers over a line that may drop, damage, repeat or delay bytes."""

import queue
import random
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import serial

from tinybearing.protocol.frames import CorruptFrame, ForeignFrame, Frame, FrameReader, encode
from tinybearing.protocol.messages import BAUD, PROTOCOL_VERSION, Chunk, Greeting, Message, Request
from tinybearing_compiler.errors import JobError
from tinybearing_host.link.ports import POLL_S, LinkDown, open_port

SEQUENCES = 0xFFFF
# About half a minute of live samples, for a host that is busy. Past that, the oldest frames are dropped.
BACKLOG_FRAMES = 2048


class Stopped(Exception):
    """The user ended the session."""


class BoardRestarted(LinkDown):
    """The handshake must be repeated, since it may run other firmware now."""

    def __init__(self) -> None:
        super().__init__("the board restarted")


@dataclass(frozen=True)
class SerialLine:
    """A request is repeated after `resend_s`, then ever less often. After `patience_s` the link is down."""

    port: str
    baud: int = BAUD
    resend_s: float = 0.5
    patience_s: float = 10.0


@dataclass
class FrameCounts:
    frames: int = 0
    corrupt_frames: int = 0
    resends: int = 0


@dataclass
class _Pending:
    index: int
    encoded: bytes
    sent_after: set[int] = field(default_factory=set)


@contextmanager
def open_link(
    line: SerialLine, counts: FrameCounts | None = None, stop: threading.Event | None = None
) -> Iterator["Link"]:
    with open_port(line.port, line.baud, line.patience_s) as port:
        link = Link(line, port, counts or FrameCounts(), stop or threading.Event())
        closing = threading.Event()
        # A thread of its own, since a serial driver's buffer is shorter than the host takes to verify.
        reader = threading.Thread(target=link.read_until, args=[closing], daemon=True)
        reader.start()
        try:
            yield link
        finally:
            closing.set()
            port.cancel_read()
            reader.join()


class Link:
    """`receive_bytes` is the board's buffer. Until its greeting tells that, requests go one at a time."""

    def __init__(
        self, line: SerialLine, port: serial.Serial, counts: FrameCounts, stop: threading.Event
    ) -> None:
        self.line = line
        self.receive_bytes = 0
        self._port, self._counts, self._stop = port, counts, stop
        self._received: queue.Queue[Frame | ForeignFrame] = queue.Queue(BACKLOG_FRAMES)
        self._unasked: deque[Message] = deque(maxlen=BACKLOG_FRAMES)
        self._broken: OSError | None = None
        self._heard_bytes = self._heard_board = self._heard_echo = False
        # Answers to an earlier host may still be on their way.
        self._sequence = random.randrange(SEQUENCES)

    def ask(self, request: Request, chunks: list[Chunk] | None = None) -> Message:
        """The answer. The chunks that come before it are added to `chunks`."""
        return self.ask_all([request], chunks)[0]

    def ask_all(self, requests: Sequence[Request], chunks: list[Chunk] | None = None) -> list[Message]:
        """Keeps as many requests under way as the board has room for. They may take effect in any order."""
        unsent = deque(enumerate(self._numbered(request) for request in requests))
        pending: dict[int, _Pending] = {}
        answers: dict[int, Message] = {}
        while unsent or pending:
            while unsent and self._has_room(pending, unsent[0][1][1]):
                index, (sequence, encoded) = unsent.popleft()
                self._send(pending, sequence, _Pending(index, encoded))
            frame = self._await_answer(pending)
            if isinstance(frame.message, Chunk):
                if chunks is not None:
                    chunks.append(frame.message)
                continue
            answered = pending.pop(frame.sequence)
            answers[answered.index] = frame.message
            # The board answers in order, so whatever this one overtook was lost.
            for overtaken in answered.sent_after & pending.keys():
                self._resend(pending, overtaken)
        return [answers[index] for index in range(len(requests))]

    def tell(self, request: Request) -> None:
        """Sends once and waits for nothing, even on a dead line."""
        with suppress(LinkDown):
            self._write(self._numbered(request)[1])

    @property
    def is_behind(self) -> bool:
        return bool(self._unasked) or not self._received.empty()

    def listen(self, timeout_s: float) -> Message | None:
        """The next message that the board sent unasked, or None."""
        deadline = time.monotonic() + timeout_s
        while not self._unasked:
            if self._receive(deadline) is None:
                return None
        return self._unasked.popleft()

    def read_until(self, closing: threading.Event) -> None:
        reader = FrameReader()
        try:
            while not closing.is_set():
                received = self._port.read(self._port.in_waiting or 1)
                self._heard_bytes |= bool(received)
                for frame in reader.feed(received):
                    self._accept(frame)
        except OSError as error:
            self._broken = error

    def _accept(self, frame: Frame | ForeignFrame | CorruptFrame) -> None:
        if isinstance(frame, CorruptFrame):
            # A host that attaches in mid-frame sees the rest of it, which is no fault of the line.
            self._counts.corrupt_frames += self._heard_board
        elif isinstance(frame, Frame) and isinstance(frame.message, Request):
            self._heard_echo = True
        else:
            self._heard_board = True
            self._counts.frames += 1
            if self._received.full():
                with suppress(queue.Empty):
                    self._received.get_nowait()
            self._received.put(frame)

    def _numbered(self, request: Request) -> tuple[int, bytes]:
        self._sequence = self._sequence % SEQUENCES + 1
        return self._sequence, encode(Frame(self._sequence, request))

    def _has_room(self, pending: dict[int, _Pending], encoded: bytes) -> bool:
        under_way = sum(len(request.encoded) for request in pending.values())
        return not pending or under_way + len(encoded) <= self.receive_bytes

    def _send(self, pending: dict[int, _Pending], sequence: int, request: _Pending) -> None:
        request.sent_after = set(pending)
        pending[sequence] = request
        self._write(request.encoded)

    def _resend(self, pending: dict[int, _Pending], sequence: int) -> None:
        self._counts.resends += 1
        for other in pending.values():
            other.sent_after.discard(sequence)
        self._send(pending, sequence, pending.pop(sequence))

    def _await_answer(self, pending: dict[int, _Pending]) -> Frame:
        give_up = time.monotonic() + self.line.patience_s
        wait_s = self.line.resend_s
        while True:
            resend_at = min(time.monotonic() + wait_s, give_up)
            while frame := self._receive(resend_at):
                if frame.sequence in pending:
                    return frame
            if resend_at == give_up:
                raise LinkDown(f"{self.line.port} {self._why_silent()}")
            self._resend(pending, next(iter(pending)))
            wait_s = min(2 * wait_s, 4 * self.line.resend_s)

    def _receive(self, deadline: float) -> Frame | None:
        while (left_s := deadline - time.monotonic()) > 0 or not self._received.empty():
            if self._stop.is_set():
                raise Stopped
            try:
                frame = self._received.get(timeout=min(max(left_s, 0), POLL_S))
            except queue.Empty:
                if self._broken:
                    raise self._lost() from self._broken
                continue
            if isinstance(frame, ForeignFrame):
                raise JobError(
                    f"the board on {self.line.port} speaks protocol version {frame.version}, and this "
                    f"program version {PROTOCOL_VERSION}: run `tinybearing flash`, or use the board's release"
                )
            # What comes unasked before the handshake was meant for an earlier host.
            if frame.sequence == 0 and self.receive_bytes:
                if isinstance(frame.message, Greeting):
                    raise BoardRestarted
                self._unasked.append(frame.message)
            return frame
        return None

    def _write(self, encoded: bytes) -> None:
        try:
            self._port.write(encoded)
        except OSError as error:
            raise self._lost() from error

    def _lost(self) -> LinkDown:
        return LinkDown(f"{self.line.port} went away: was it unplugged?")

    def _why_silent(self) -> str:
        if self._heard_board:
            return f"has not answered for {self.line.patience_s:g} s: check the board's power and wiring"
        if self._heard_echo:
            return "only echoes what is sent: TX is joined to RX, or this is not a tinybearing board"
        if self.line.baud != BAUD:
            return f"gives no answer at {self.line.baud} baud: the firmware runs at {BAUD}"
        if self._heard_bytes:
            return f"sends only noise at {BAUD} baud: the wrong baud rate, a bad ground, or another device"
        return "gives no answer: check that the board is powered and flashed, and that TX and RX are crossed"
