"""The outputs that a user asks for, opened together. Each is imported only if it is asked for."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tinybearing_compiler.errors import InputError

if TYPE_CHECKING:
    from tinybearing_host.monitor.events import Event
    from tinybearing_host.outputs.device_state import Output


@dataclass(frozen=True)
class Outputs:
    as_json: bool = False
    web: bool = False
    web_port: int | None = None
    log: Path | None = None
    record: Path | None = None
    label: str | None = None
    mqtt: str | None = None
    mqtt_ca: Path | None = None

    def __post_init__(self) -> None:
        if self.label and not self.record:
            raise InputError("`label` is for `record`")
        if self.mqtt_ca and not self.mqtt:
            raise InputError("`mqtt_ca` is for `mqtt`")

    @property
    def serves(self) -> bool:
        return self.web or self.web_port is not None


@contextmanager
def open_outputs(outputs: Outputs, keep_page: bool = False) -> Iterator[Callable[["Event"], None]]:
    """Yields the function to call with each event, from one thread.

    With `keep_page`, the web page outlasts a session that ends well, until Ctrl-C.
    """
    from tinybearing_host.outputs.device_state import DeviceState

    devices: dict[str, DeviceState] = {}
    with ExitStack() as page_stack:
        pages: list[Output] = []
        if outputs.serves:
            from tinybearing_host.outputs.web import web_view

            pages.append(page_stack.enter_context(web_view(outputs.web_port or 0)))
        with ExitStack() as stack:
            opened = [*_open_storage(outputs, stack), *pages, _open_screen(outputs, stack)]

            def handle(event: "Event") -> None:
                device = devices.setdefault(event.device, DeviceState(event.device))
                device.follow(event)
                for output in opened:
                    output(event, device)

            yield handle
        if pages and keep_page:
            print("The page stays up until Ctrl-C.", file=sys.stderr, flush=True)
            with suppress(KeyboardInterrupt):
                while True:
                    time.sleep(3600)


def _open_storage(outputs: Outputs, stack: ExitStack) -> Iterator["Output"]:
    """These come before the screen, so that whatever was shown has been stored."""
    from tinybearing_host.outputs.log import log_file

    if outputs.log:
        yield stack.enter_context(log_file(outputs.log))
    if outputs.record:
        from tinybearing_host.outputs.recorder import recording_folder

        yield stack.enter_context(recording_folder(outputs.record, outputs.label or ""))
    if outputs.mqtt:
        from tinybearing_host.outputs.mqtt import broker_at, mqtt_publisher

        yield stack.enter_context(mqtt_publisher(broker_at(outputs.mqtt, outputs.mqtt_ca)))


def _open_screen(outputs: Outputs, stack: ExitStack) -> "Output":
    from tinybearing_host.outputs.stdout import print_json, print_plain

    if outputs.as_json:
        return print_json
    if not sys.stdout.isatty():
        return print_plain
    from tinybearing_host.outputs.terminal import live_view

    return stack.enter_context(live_view())
