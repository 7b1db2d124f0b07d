import io
import json
import tracemalloc
from dataclasses import replace

import pytest
from rich.console import Console

from tests.host_tools.outputs.sessions import DEVICE, Feeder, connected, gap, hostile_session, judged, session
from tinybearing.analysis.history import TREND_POINTS
from tinybearing_host.outputs.selection import Outputs, open_outputs
from tinybearing_host.outputs.terminal import live_view


def printed(capsys, events, **options):
    with open_outputs(Outputs(**options)) as handle:
        for event in events:
            handle(event)
    return capsys.readouterr()


def drawn(events):
    """What the live view leaves on the screen."""
    console = Console(file=io.StringIO(), width=120, height=30)
    with live_view(console) as output:
        Feeder(output)(events)
    return console.file.getvalue()


def test_piped_output_is_a_line_a_window_and_a_summary(capsys):
    out, err = printed(capsys, session())
    *windows, summary = out.splitlines()
    assert [line.split()[2] for line in windows] == ["healthy", "healthy", "outer", "outer"]
    assert "verified | ALARM outer | " in windows[-1]
    assert "outer race expected at 107.3 Hz" in windows[-1]
    assert summary == f"{DEVICE}: outer (4 windows, 4 verified, 0 mismatches)"
    assert "gap: the link was lost" in err


def test_json_output_has_the_promised_keys(capsys):
    *windows, summary = map(json.loads, printed(capsys, session(), as_json=True).out.splitlines())
    assert [(line["window"], line["verdict"], line["verified"]) for line in windows[1:3]] == [
        (1, "healthy", True),
        (2, "outer", True),
    ]
    assert (summary["windows"], summary["mismatches"], summary["verdict"]) == (4, 0, "outer")


@pytest.mark.parametrize(("mismatch", "text"), [("logits", "MISMATCH in logits"), (None, "not checked")])
def test_an_unverified_window_never_reads_verified(capsys, mismatch, text):
    events = [connected(), judged(0, verified=False, mismatch=mismatch)]
    assert f"| {text} |" in printed(capsys, events).out
    assert f"{text}; 0 verified" in drawn(events)


def test_the_live_view_shows_verdict_probabilities_level_link_parity_and_stages():
    screen = drawn(session())
    for text in [
        "outer 90%",
        "ALARM outer",
        "inner",
        " 3% ",
        "mm/s (zone ",
        "█",
        "120 frames",
        "network 3.9 ms",
    ]:
        assert text in screen


def test_a_lost_board_no_longer_shows_its_last_verdict():
    screen = drawn([connected(), judged(0), gap(1)])
    assert "no-verdict" in screen
    assert "healthy" not in screen


def test_many_boards_get_a_row_each():
    screen = drawn(
        [
            event
            for number in range(8)
            for event in (connected(f"COM{number}"), judged(0, device=f"COM{number}"))
        ]
    )
    assert screen.count("healthy 90%") == 8


def test_hostile_names_cannot_steer_the_terminal(capsys):
    for text in [drawn(hostile_session()), *printed(capsys, hostile_session())]:
        assert "[/red]\\x1b[2J" in text
        assert "\x1b" not in text


def test_a_day_of_monitoring_keeps_memory_level_and_its_one_bad_window():
    feed = Feeder(lambda event, device: None)
    healthy = judged(0)
    feed([connected(), judged(0), judged(1, "outer", alarm=True)])
    tracemalloc.start()
    for _ in range(540):
        feed([*(replace(healthy, index=index) for index in range(100)), gap(0)])
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    history = feed.devices[DEVICE].history
    assert peak_bytes < 1e6
    assert TREND_POINTS / 2 <= len(history.trend) <= TREND_POINTS
    assert history.trend[0].verdict == "outer"
    assert history.changes[0].text.startswith("Alarm: outer")
