"""The live view in a terminal: a panel for each board, or a row for each when they are many."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from tinybearing.analysis.history import TrendPoint
from tinybearing.analysis.reading import rating_of
from tinybearing.decision import Status
from tinybearing.text import printable
from tinybearing_host.monitor.events import Event, FinishedEvent, WindowEvent
from tinybearing_host.outputs.device_state import DeviceState, Output, parity_text
from tinybearing_host.outputs.stdout import line_of

_COLOURS = {"good": "green", "unsure": "yellow", "bad": "red"}
_BARS = "▁▂▃▄▅▆▇█"
_TREND_WIDTH = 56
_PANEL_LINES = 18


@contextmanager
def live_view(console: Console | None = None) -> Iterator[Output]:
    """Whatever is not a window scrolls by above the view, and the summaries follow it."""
    console = console or Console()
    devices: dict[str, DeviceState] = {}
    summaries = []
    with Live(console=console, auto_refresh=False) as live:

        def show(event: Event, device: DeviceState) -> None:
            devices[device.name] = device
            if isinstance(event, FinishedEvent):
                summaries.append(line_of(event, device))
            elif not isinstance(event, WindowEvent) or event.mismatch:
                console.print(Text(line_of(event, device)))
            fits = len(devices) == 1 or len(devices) * _PANEL_LINES <= console.height
            watched = list(devices.values())
            live.update(Group(*map(_panel, watched)) if fits else _overview(watched), refresh=True)

        yield show
    for summary in summaries:
        console.print(Text(summary))


def _panel(device: DeviceState) -> RenderableType:
    rows = Table.grid(padding=(0, 2))
    rows.add_column(style="dim", no_wrap=True)
    rows.add_row("verdict", _verdict(device))
    rows.add_row("evidence", _plain(device.evidence))
    if device.reading and not device.gap:
        for label, share in device.reading.probabilities.items():
            bar = Table.grid(padding=(0, 1))
            colour = _COLOURS[rating_of(label, device.reading.labels)]
            bar.add_row(
                f"{share:4.0%}", ProgressBar(1, share, 30, complete_style=colour, finished_style=colour)
            )
            rows.add_row(_plain(label), bar)
        rows.add_row("level", device.reading.level_text)
    rows.add_row("trend", _trend(device.history.trend, _TREND_WIDTH))
    for name, text in device.facts().items():
        rows.add_row(name, _plain(text, "bold red" if name == "parity" and device.mismatches else ""))
    return Panel(rows, title=_plain(device.name), title_align="left", border_style=_colour(device))


def _overview(devices: Sequence[DeviceState]) -> RenderableType:
    table = Table("board", "verdict", "level", "trend", "parity", "evidence", box=None)
    for device in devices:
        table.add_row(
            _plain(device.name),
            _verdict(device),
            device.reading.level_text if device.reading else "",
            _trend(device.history.trend, 10),
            _plain(parity_text(device.last_window) if device.last_window else ""),
            _plain(device.evidence),
        )
    return table


def _verdict(device: DeviceState) -> Text:
    text = _plain(device.verdict, f"bold {_colour(device)}")
    if device.reading and device.reading.probabilities and not device.gap:
        text.append(f" {device.reading.decision.confidence:.0%}")
        if device.reading.decision.severity:
            text.append(f", {device.reading.decision.severity.text}")
        if device.reading.decision.status & Status.LEARNING:
            text.append("  learning the baseline", "not bold dim")
    if device.alarm:
        text.append("  ").append(printable(f" ALARM {device.alarm} "), "bold white on red")
    return text


def _trend(points: Sequence[TrendPoint], width: int) -> Text:
    """Height is acceleration, and colour is the verdict."""
    recent = points[-width:]
    highest = max((point.acceleration_rms_g or 0 for point in recent), default=0) or 1
    text = Text()
    for point in recent:
        text.append(
            _BARS[int((point.acceleration_rms_g or 0) / highest * (len(_BARS) - 1))], _COLOURS[point.rating]
        )
    return text


def _colour(device: DeviceState) -> str:
    return _COLOURS[rating_of(device.verdict, device.board.labels if device.board else ())]


def _plain(text: str, style: str = "") -> Text:
    """As `Text`, a name such as `[red]` is not taken for markup."""
    return Text(printable(text), style)
