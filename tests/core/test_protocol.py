from dataclasses import is_dataclass
from enum import IntEnum
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinybearing.decision import DECISION_BYTES
from tinybearing.machine import Machine, MachineClass
from tinybearing.protocol.description import Description
from tinybearing.protocol.frames import (
    ENCODED_MAX_BYTES,
    HEADER,
    CorruptFrame,
    ForeignFrame,
    Frame,
    FrameReader,
    encode,
    seal,
)
from tinybearing.protocol.layout import fields_of, size_of
from tinybearing.protocol.messages import (
    CHUNK_MAX_BYTES,
    MESSAGES,
    PAYLOAD_MAX_BYTES,
    PROTOCOL_VERSION,
    Chunk,
    Configure,
    Contents,
    Counters,
    Done,
    Greeting,
    Hello,
    Leave,
    Read,
    Refusal,
    RefusalCause,
    Region,
    Relearn,
    Reset,
    ResetCause,
    Result,
    RunWindow,
    Watch,
    Write,
)
from tinybearing.protocol.settings import Axis, Sensor, Settings


def values(field):
    if is_dataclass(field.kind):
        return records(field.kind)
    if field.kind is bytes:
        return st.binary(min_size=field.size, max_size=field.size or CHUNK_MAX_BYTES)
    if field.kind is tuple:
        return st.tuples(*[st.integers(0, 127)] * int(field.code[:-1]))
    if issubclass(field.kind, IntEnum):
        return st.sampled_from(field.kind)
    simple = {bool: st.booleans(), float: st.floats(width=32, allow_nan=False)}
    return simple.get(field.kind, st.integers(0, 256**field.size - 1))


def records(kind):
    return st.builds(kind, *map(values, fields_of(kind)))


frames = st.builds(Frame, st.integers(0, 0xFFFF), st.one_of(*map(records, MESSAGES.values())))


def read(stream, piece_bytes=4096):
    reader = FrameReader()
    pieces = (stream[start : start + piece_bytes] for start in range(0, len(stream), piece_bytes))
    return [frame for piece in pieces for frame in reader.feed(piece)]


@given(st.lists(frames, max_size=4), st.integers(1, 300))
def test_frames_come_back_however_the_stream_is_cut(sent, piece_bytes):
    assert read(b"".join(map(encode, sent)), piece_bytes) == sent


@given(st.binary(max_size=3000), frames)
def test_noise_is_no_message_and_spoils_none_after_it(noise, frame):
    *before, last = read(noise + encode(frame), 100)
    assert last == frame
    assert all(item == CorruptFrame() for item in before)


@given(frames, st.data())
def test_a_damaged_frame_is_never_another_message(frame, data):
    encoded = encode(frame)
    at = data.draw(st.integers(0, len(encoded) - 1))
    damaged = encoded[:at] + data.draw(st.binary(max_size=3)) + encoded[at + 1 :]
    assert all(item in (frame, CorruptFrame()) for item in read(damaged + b"\0"))


@given(st.sampled_from(sorted(MESSAGES)) | st.integers(0, 255), st.binary(max_size=200))
def test_any_payload_with_a_good_checksum_is_a_message_or_corrupt(message_type, payload):
    [item] = read(seal(HEADER.pack(PROTOCOL_VERSION, message_type, 1) + payload))
    assert item == CorruptFrame() or isinstance(item.message, MESSAGES[message_type])


def test_another_version_is_told_from_noise():
    assert read(seal(HEADER.pack(PROTOCOL_VERSION + 1, 200, 1) + b"new")) == [
        ForeignFrame(PROTOCOL_VERSION + 1)
    ]


def test_an_endless_frame_takes_no_more_memory_than_a_long_one():
    reader = FrameReader()
    for _ in range(100):
        assert list(reader.feed(b"\x01" * 10_000)) == []
        assert len(reader._unfinished) <= ENCODED_MAX_BYTES + 1
    assert list(reader.feed(encode(Frame(1, Hello())))) == [CorruptFrame(), Frame(1, Hello())]


def test_every_message_fits_a_frame():
    assert size_of(Chunk) + CHUNK_MAX_BYTES <= PAYLOAD_MAX_BYTES
    assert max(map(size_of, MESSAGES.values())) <= PAYLOAD_MAX_BYTES


GOOD = Description("0123456789abcdef", "image", ("healthy", "<b>é"), 10_240, 2048, 4096).to_bytes()


@pytest.mark.parametrize(
    "text",
    [
        b"",
        b"[]",
        b"\xff",
        b"[" * 10_000,
        GOOD.replace(b"10240", b"0"),
        GOOD.replace(b'"image"', b"7"),
        GOOD.replace(b"healthy", b"\\u001b[2J"),
        GOOD.replace(b'"view"', b'"other"'),
    ],
    ids=range(8),
)
def test_a_bad_description_is_refused(text):
    assert Description.from_bytes(GOOD).labels == ("healthy", "<b>é")
    with pytest.raises(ValueError):
        Description.from_bytes(text)


SETTINGS = Settings(
    Machine(1_480_000, 1, 2, 3, 4), 80_000, 2, Sensor.ADC, Axis.Y, 4, MachineClass.LARGE_RIGID
)
STATUS = Counters(0xB1D, 2, 3, 4, 5, 6, 7, 8, 9, 1, True)
JUDGE = RunWindow(SETTINGS.machine, 2048, 0.5, 0xA1, 0xB2, 9)
VERSION_2_SESSION = [
    Hello(),
    Greeting(SETTINGS, STATUS, Reset(1, 2, 3, 4, ResetCause.WATCHDOG), 168_000_000, 5, 6, 4096),
    Read(1024, Region.MODEL),
    Contents(b"TFL3"),
    Write(2, Region.SAMPLES, b"\0\1"),
    Done(),
    JUDGE,
    Refusal(RefusalCause.STALE_STATE),
    Watch(True),
    STATUS,
    Chunk(7, 1024, Region.FEATURES, b"\x80"),
    Result(
        7,
        JUDGE,
        0xC3,
        (1, 2, 3, 4, 5),
        STATUS,
        6,
        tuple(range(-8, 8)),
        bytes(range(DECISION_BYTES)),
        bytes(range(24)),
    ),
    Configure(SETTINGS),
    Relearn(),
    Leave(),
]


def stored_session(version):
    return bytes.fromhex((Path(__file__).parent / "stored" / f"protocol_v{version}.hex").read_text())


def test_every_frame_of_version_1_is_known_for_what_it_is():
    assert read(stored_session(1)) == [ForeignFrame(version=1)] * 15


def test_every_message_of_version_2_still_reads_and_writes_the_same():
    stored = stored_session(2)
    session = [Frame(sequence, message) for sequence, message in enumerate(VERSION_2_SESSION)]
    assert read(stored) == session
    assert b"".join(map(encode, session)) == stored
    assert {type(message) for message in VERSION_2_SESSION} == set(MESSAGES.values())
