"""Reading and changing a board's settings."""

from collections.abc import Callable

from tinybearing.protocol.description import Description
from tinybearing.protocol.messages import Configure, Done, Greeting, Hello, Relearn
from tinybearing.protocol.settings import Settings
from tinybearing_host.link import SerialLine, open_link
from tinybearing_host.link.handshake import greet
from tinybearing_host.link.regions import expect


def configure(
    line: SerialLine, change: Callable[[Settings], Settings], relearn: bool = False
) -> tuple[Greeting, Description]:
    """Returns the board as it is afterwards. Settings that `change` leaves alone cost no flash write."""
    with open_link(line) as link:
        greeting, description = greet(link)
        greeting = expect(Greeting, link.ask(Configure(change(greeting.settings))))
        if relearn:
            expect(Done, link.ask(Relearn()))
            greeting = expect(Greeting, link.ask(Hello()))
        return greeting, description
