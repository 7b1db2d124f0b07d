"""Arrays too long for one frame, to the board and from it."""

from collections.abc import Iterable
from typing import TypeVar

from tinybearing.protocol.messages import (
    CHUNK_MAX_BYTES,
    Chunk,
    Contents,
    Done,
    Message,
    Read,
    Refusal,
    RefusalCause,
    Region,
    Write,
)
from tinybearing_compiler.errors import JobError
from tinybearing_host.link import Link

Answer = TypeVar("Answer")


def expect(kind: type[Answer], answer: Message) -> Answer:
    if isinstance(answer, kind):
        return answer
    if answer == Refusal(RefusalCause.FLASH_FAILED):
        raise JobError("the board could not write its flash, so the change is not stored")
    raise JobError(f"the board answered {answer!r:.80} instead of {kind.__name__}: run `tinybearing flash`")


def read_region(link: Link, region: Region, size: int) -> bytes:
    answers = link.ask_all([Read(offset, region) for offset in range(0, size, CHUNK_MAX_BYTES)])
    return b"".join(expect(Contents, answer).data for answer in answers)


def write_region(link: Link, region: Region, data: bytes) -> None:
    offsets = range(0, len(data), CHUNK_MAX_BYTES)
    for answer in link.ask_all([Write(at, region, data[at : at + CHUNK_MAX_BYTES]) for at in offsets]):
        expect(Done, answer)


def assemble(chunks: Iterable[Chunk], region: Region, size: int) -> bytes | None:
    """The region's bytes, or None if any are missing. Of two chunks for one place, the later counts."""
    pieces = {chunk.offset: chunk.data for chunk in chunks if chunk.region == region}
    whole = bytearray()
    while len(whole) < size and pieces.get(len(whole)):
        whole += pieces[len(whole)]
    return bytes(whole) if len(whole) == size else None
