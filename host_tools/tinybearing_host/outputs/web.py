"""The page, kept up to date, on this computer only."""

import json
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from tinybearing.decision import Severity
from tinybearing.page.content import Headline, content_of, document
from tinybearing_compiler.errors import InputError
from tinybearing_host.monitor.events import Event
from tinybearing_host.outputs.device_state import DeviceState

LOOPBACK = "127.0.0.1"


class WebView:
    """Content is drawn up only when a browser asks for it, and once for each event at most."""

    def __init__(self) -> None:
        self.url = ""
        self._lock = threading.Lock()
        self._devices: dict[str, DeviceState] = {}
        self._drawn: dict[str, tuple[DeviceState, dict[str, Any]]] = {}

    def __call__(self, event: Event, device: DeviceState) -> None:
        """Keeps a copy, as the device changes while the server's threads read."""
        kept = copy(device)
        kept.history = device.history.snapshot()
        self._devices = self._devices | {device.name: kept}

    def content(self) -> bytes:
        with self._lock:
            for name, device in self._devices.items():
                if name not in self._drawn or self._drawn[name][0] is not device:
                    self._drawn[name] = device, _content(device)
            return json.dumps([content for _, content in self._drawn.values()]).encode()


@contextmanager
def web_view(port: int = 0) -> Iterator[WebView]:
    """Port 0 takes any free one."""
    view = WebView()
    page = document(None).encode()
    routes = {"/": ("text/html", lambda: page), "/content.json": ("application/json", view.content)}
    try:
        server = ThreadingHTTPServer((LOOPBACK, port), _handler(routes))
    except OSError as error:
        raise InputError(f"cannot serve on port {port}: {error.strerror}. Try another `web_port`") from error
    view.url = f"http://{LOOPBACK}:{server.server_port}/"
    print(f"The page is at {view.url}", file=sys.stderr, flush=True)
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield view
        finally:
            server.shutdown()


def _content(device: DeviceState) -> dict[str, Any]:
    reading = device.reading
    confidence = reading.decision.confidence if reading and reading.probabilities and not device.gap else None
    severity = reading.decision.severity if reading and not device.gap else Severity.NONE
    headline = Headline(device.name, device.verdict, severity.text, confidence, device.evidence, device.alarm)
    return content_of(headline, reading, device.history, device.facts())


def _handler(routes: dict[str, tuple[str, Callable[[], bytes]]]) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        timeout = 30

        def handle(self) -> None:
            with suppress(ConnectionError):
                super().handle()

        def do_GET(self) -> None:
            # Another site could point its own name at this address, and so read the page.
            if self.headers.get("Host", "").partition(":")[0] not in (LOOPBACK, "localhost"):
                return self.send_error(HTTPStatus.FORBIDDEN)
            if (route := routes.get(self.path.partition("?")[0])) is None:
                return self.send_error(HTTPStatus.NOT_FOUND)
            media_type, body = route[0], route[1]()
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", f"{media_type}; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.wfile.write(body)
            return None

        def log_message(self, *_: Any) -> None:
            """Requests are not news."""

    return Handler
