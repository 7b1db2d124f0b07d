"""Reading and changing a board's settings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tinybearing.machine import Machine, settle_machine
from tinybearing.protocol.description import Description
from tinybearing.protocol.messages import Configure, Done, Greeting, Hello, Relearn
from tinybearing_host.link import SerialLine, open_link
from tinybearing_host.link.handshake import greet
from tinybearing_host.link.regions import expect


def configure(
    line: SerialLine, typed: Machine, changes: Mapping[str, Any], relearn: bool = False
) -> tuple[Greeting, Description]:
    """Stores what is known of `typed`, and `changes` to other fields. Returns the board's new state."""
    with open_link(line) as link:
        greeting, description = greet(link)
        machine = settle_machine(typed, Machine(), greeting.settings.machine)
        greeting = expect(
            Greeting, link.ask(Configure(replace(greeting.settings, machine=machine, **changes)))
        )
        if relearn:
            expect(Done, link.ask(Relearn()))
            greeting = expect(Greeting, link.ask(Hello()))
        return greeting, description
