"""In real Chromium."""

import http.client
import json
import shutil
from urllib.parse import urlsplit

import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright

from tests.host_tools.outputs.sessions import (
    HOSTILE,
    Feeder,
    connected,
    gap,
    hostile_session,
    judged,
    session,
)
from tinybearing.simulator import EXAMPLE_MACHINE, simulate
from tinybearing_cli.diagnose import command as diagnose_command
from tinybearing_compiler.errors import InputError
from tinybearing_host.outputs.web import web_view

PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a dialog, or a request for anything but the page's own."""
    page = browser.new_page()
    page.set_default_timeout(PATIENCE_MS)
    troubles = []
    own = "http://127.0.0.1:", "file:", "data:", "blob:"
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("dialog", lambda dialog: troubles.append(dialog.message))
    page.on("console", lambda line: "Content Security" in line.text and troubles.append(line.text))
    page.on("request", lambda request: request.url.startswith(own) or troubles.append(request.url))
    yield page
    page.close()
    assert not troubles


def test_the_live_page_draws_everything_follows_the_board_and_says_when_it_is_stale(page):
    with web_view() as view:
        feed = Feeder(view)
        feed([connected(), judged(0)])
        page.goto(view.url)
        expect(page.locator("#verdict")).to_have_text("healthy")
        feed([judged(1, "outer"), judged(2, "outer", alarm=True)])
        expect(page.locator("#alarm")).to_have_text("ALARM outer")
        expect(page.locator("#evidence")).to_contain_text("outer race expected at 107.3 Hz")
        expect(page.locator("#changes")).to_contain_text("Alarm: outer")
        expect(page.locator("#envelope .legend")).to_contain_text("outer race 107.3 Hz")
        expect(page.locator("#waveform path.js-line")).to_be_visible()
        expect(page.locator("#strip image")).to_be_visible()
        expect(page.locator("#trend .xy .point")).to_have_count(3)
        peak_hz = page.evaluate(
            "(({y, dx}) => dx * y.indexOf(Math.max(...y)))(document.getElementById('envelope').data.at(-1))"
        )
        assert peak_hz / round(peak_hz / 107.3) == pytest.approx(107.3, rel=0.03)
        feed([gap(3)])
        expect(page.locator("#verdict")).to_have_text("no-verdict")
    expect(page.locator("#stale")).to_be_visible()


def test_hostile_names_stay_text_and_each_board_has_a_tab(page):
    with web_view() as view:
        Feeder(view)(session() + hostile_session())
        page.goto(view.url)
        page.locator("nav button").nth(1).click()
        expect(page.locator("#name")).to_have_text(HOSTILE)
        expect(page.locator("#verdict")).to_have_text(HOSTILE)
        assert page.locator("img").count() == 0


def test_the_server_is_for_this_computer_only_and_serves_no_files():
    with web_view() as view:
        url = urlsplit(view.url)

        def status(path, host):
            connection = http.client.HTTPConnection(url.hostname, url.port)
            connection.request("GET", path, headers={"Host": host})
            with connection.getresponse() as response:
                return response.status

        assert url.hostname == "127.0.0.1"
        assert status("/content.json", "localhost:8000") == 200
        assert status("/content.json", "elsewhere.example") == 403
        assert status("/../page.js", url.netloc) == 404
        with pytest.raises(InputError, match="web_port"), web_view(url.port):
            pass


def diagnose(path, report, *options):
    arguments = [
        path,
        "--rpm",
        1796,
        "--bearing",
        6205,
        "--unit",
        "g",
        "--json",
        "--report",
        report,
        *options,
    ]
    diagnose_command.main(list(map(str, arguments)), standalone_mode=False)


def write_signal(path, label, seconds, seed=0):
    soundfile.write(path, simulate(label, EXAMPLE_MACHINE, seconds, seed), 10_240, "FLOAT")


def test_a_report_of_dated_snapshots_stands_alone_and_shows_when_the_fault_began(page, tmp_path, capsys):
    folder = tmp_path / "<!--<script>pump"
    folder.mkdir()
    for day in range(1, 9):
        write_signal(folder / f"2024-03-0{day}.wav", "outer" if day >= 5 else "healthy", 1.6, day)
    diagnose(folder, tmp_path / "report.html")
    result = json.loads(capsys.readouterr().out)
    page.context.set_offline(True)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#name")).to_have_text(folder.name)
    expect(page.locator("#verdict")).to_have_text(result["verdict"])
    expect(page.locator("#began")).to_contain_text("2024-03-05")
    expect(page.locator("#changes")).to_contain_text("2024-03-05 00:00:00")
    expect(page.locator("#trend .xy .point")).to_have_count(8)
    expect(page.locator("#evidence")).to_have_text(result["evidence"])


def test_a_report_replaces_a_file_only_when_asked(tmp_path):
    report = tmp_path / "report.html"
    report.write_text("earlier")
    write_signal(tmp_path / "a.wav", "healthy", 2)
    with pytest.raises(InputError, match="overwrite"):
        diagnose(tmp_path / "a.wav", report)
    assert report.read_text() == "earlier"
    diagnose(tmp_path / "a.wav", report, "--overwrite")
    assert report.read_bytes().startswith(b"<!doctype html>")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.wav", "report.html"]
