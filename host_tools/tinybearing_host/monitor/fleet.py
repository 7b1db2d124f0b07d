"""Several boards at once, as one stream of events."""

import queue
import threading
from collections.abc import Generator, Sequence
from datetime import datetime

from tinybearing_compiler.errors import InputError, JobError
from tinybearing_host.monitor.events import Event, NoticeEvent
from tinybearing_host.monitor.session import Plan, monitor

# Sessions wait once this many events are unread, which bounds the memory of their samples.
QUEUED_EVENTS = 64
# Windows does not interrupt a blocked wait for Ctrl-C.
WAKE_S = 0.2


def monitor_all(plans: Sequence[Plan], stop: threading.Event) -> Generator[Event, None, None]:
    """A board that fails leaves the others running, and its error is raised when they have all ended.

    Setting `stop` ends every session with its summary.
    """
    items: queue.Queue[Event | Exception | None] = queue.Queue(QUEUED_EVENTS)

    def run(plan: Plan) -> None:
        try:
            for event in monitor(plan, stop):
                items.put(event)
        except Exception as error:
            if not isinstance(error, InputError | JobError):
                stop.set()
            elif len(plans) > 1:
                items.put(
                    NoticeEvent(plan.device, datetime.now().astimezone(), f"no longer watched: {error}")
                )
            items.put(error)
        else:
            items.put(None)

    for plan in plans:
        threading.Thread(target=run, args=[plan], daemon=True).start()
    endings: list[Exception | None] = []
    try:
        while len(endings) < len(plans):
            try:
                item = items.get(timeout=WAKE_S)
            except queue.Empty:
                continue
            if isinstance(item, Event):
                yield item
            else:
                endings.append(item)
    finally:
        stop.set()
        # Each session still has to hand its board back to live monitoring.
        while len(endings) < len(plans):
            if not isinstance(item := items.get(), Event):
                endings.append(item)
    for error in filter(None, endings):
        raise error
