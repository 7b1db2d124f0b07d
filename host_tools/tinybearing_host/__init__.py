"""Tools that talk to a board, real or emulated. `watch` follows one from Python."""

from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tinybearing_host.monitor.events import Event


def watch(
    port: str,
    *,
    windows: int | None = None,
    verify: bool = True,
    model: str | Path | None = None,
    reconnect_s: float | None = None,
) -> Generator["Event", None, None]:
    """Yields a board's events: a `WindowEvent` for each verdict, and its connections, gaps and notices.

    It ends after `windows` of them, with a `FinishedEvent`, or when the loop is left. `verify` checks each
    against the Python reference, and `model` is the one that the board must run. Raises `JobError` if the
    board cannot be reached, if the link stays down for `reconnect_s`, or at the end if a window differed.
    """
    # Imported here, so that the command line's help does not wait for NumPy.
    from tinybearing.machine import Machine
    from tinybearing.model import load_model
    from tinybearing_host.link import SerialLine
    from tinybearing_host.monitor.plans import Watching
    from tinybearing_host.monitor.session import monitor

    watching = Watching(Machine(), None, windows, verify, reconnect_s)
    yield from monitor(watching.plan(SerialLine(port), port, load_model(model) if model else None))
