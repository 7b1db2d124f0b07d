"""Each board's events, its retained state, and a last will that says when it is gone."""

import json
import logging
import os
import socket
import ssl
import threading
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from paho.mqtt.client import Client, MQTTErrorCode
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from tinybearing_compiler.errors import InputError, JobError
from tinybearing_host.monitor.events import Event, GapEvent, WindowEvent
from tinybearing_host.outputs.device_state import DeviceState, Output
from tinybearing_host.outputs.records import record_of

log = logging.getLogger(__name__)

# Over two hours of the default model's windows, held for a broker that is away.
QUEUED_EVENTS = 5000
# Round figures. A broker sends the last will after one and a half keep-alive periods of silence.
_KEEPALIVE_S = 30
_ANSWER_S = 15
_LONGEST_RETRY_S = 10

PASSWORD_VARIABLE = "TINYBEARING_MQTT_PASSWORD"
USER_VARIABLE = "TINYBEARING_MQTT_USER"

_FORM = "mqtt[s]://[USER@]HOST[:PORT][/PREFIX]"
_PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    prefix: str
    tls: ssl.SSLContext | None
    user: str | None
    password: str | None = field(repr=False)

    def __str__(self) -> str:
        return f"the MQTT broker at {self.host}:{self.port}"

    def topic(self, device: str) -> str:
        """A name is one level, whatever slashes or wildcards it holds."""
        levels = socket.gethostname(), device.removeprefix("/dev/")
        return "/".join([self.prefix, *(quote(level, safe="", errors="replace") for level in levels)])


def broker_at(address: str, ca_file: Path | None = None) -> Broker:
    """No message repeats the address, in case a password was typed into it."""
    has_scheme = "://" in address
    try:
        url = urlsplit(address if has_scheme else f"{'mqtts' if ca_file else 'mqtt'}://{address}")
        port = url.port or _PORTS[url.scheme]
    except (ValueError, KeyError):
        raise InputError(f"`mqtt` takes {_FORM}") from None
    prefix = unquote(url.path).strip("/") or "tinybearing"
    if not url.hostname or url.scheme not in _PORTS or url.query:
        raise InputError(f"`mqtt` takes {_FORM}")
    if "#" in address or set(prefix) & set("+#\0") or prefix.startswith("$"):
        raise InputError("an MQTT prefix cannot hold + or #, or begin with $")
    if url.password is not None:
        raise InputError(f"other users can read a command line: put the password in {PASSWORD_VARIABLE}")
    user = unquote(url.username) if url.username else os.environ.get(USER_VARIABLE)
    password = os.environ.get(PASSWORD_VARIABLE) or None
    if password and not user:
        raise InputError(f"{PASSWORD_VARIABLE} is set, but no user is: `mqtt` takes {_FORM}")
    if url.scheme == "mqtt" and password and not has_scheme:
        raise InputError("write mqtts:// before the broker for TLS, or mqtt:// to send the password in clear")
    if url.scheme == "mqtt" and ca_file:
        raise InputError("`mqtt_ca` is for TLS: write mqtts:// before the broker")
    return Broker(
        url.hostname, port, prefix, _tls(ca_file) if url.scheme == "mqtts" else None, user, password
    )


def _tls(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise InputError(f"{ca_file}: no certificate could be read from it ({error.strerror})") from error


@contextmanager
def mqtt_publisher(broker: Broker) -> Iterator[Output]:
    """A connection has one will, so each board gets a connection of its own."""
    publishers: dict[str, _Publisher] = {}
    with ExitStack() as stack:

        def publish(event: Event, device: DeviceState) -> None:
            # A replay must not pass for the state of the machine that the board is on.
            name = f"{device.name}-replay" if device.replaying else device.name
            if name not in publishers:
                publishers[name] = stack.enter_context(closing(_Publisher(broker, name)))
            publishers[name].publish(event, device)

        yield publish


class _Publisher:
    """Events are queued through an outage. Retained topics are not: an old state, sent late, would
    replace a newer one. They are sent afresh on each connection, as a restarted broker has lost them.
    """

    def __init__(self, broker: Broker, device: str) -> None:
        self._broker, self._topic = broker, broker.topic(device)
        self._retained = {"status": "online"}
        self._retaining = threading.Lock()
        self._answered = threading.Event()
        self._refusal: ReasonCode | None = None
        self._connected = self._overflowed = False
        self._client = Client(CallbackAPIVersion.VERSION2, f"tinybearing{uuid.uuid4().hex[:12]}")
        self._connect()

    def publish(self, event: Event, device: DeviceState) -> None:
        payload = json.dumps(record_of(event, device))
        sent = self._client.publish(f"{self._topic}/events", payload, qos=1)
        if sent.rc == MQTTErrorCode.MQTT_ERR_QUEUE_SIZE and not self._overflowed:
            self._overflowed = True
            log.warning("%d events wait for %s; later ones are dropped", QUEUED_EVENTS, self._broker)
        if isinstance(event, WindowEvent | GapEvent):
            self._retain({"state": payload})

    def close(self) -> None:
        """Messages go in order, so once `offline` is acknowledged everything is."""
        with self._retaining:
            del self._retained["status"]
        offline = self._client.publish(f"{self._topic}/status", "offline", qos=1, retain=True)
        if offline.rc == MQTTErrorCode.MQTT_ERR_SUCCESS:
            offline.wait_for_publish(_ANSWER_S)
        if offline.rc != MQTTErrorCode.MQTT_ERR_SUCCESS or not offline.is_published():
            log.warning("the last events did not reach %s", self._broker)
        self._stop()

    def _connect(self) -> None:
        """A broker that cannot be reached at the start is most likely mistyped, so that is an error."""
        broker, client = self._broker, self._client
        client.will_set(f"{self._topic}/status", "offline", qos=1, retain=True)
        client.username_pw_set(broker.user, broker.password)
        if broker.tls:
            client.tls_set_context(broker.tls)
        client.max_queued_messages_set(QUEUED_EVENTS)
        client.reconnect_delay_set(1, _LONGEST_RETRY_S)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        try:
            client.connect(broker.host, broker.port, _KEEPALIVE_S)
        except (OSError, UnicodeError) as error:
            raise JobError(f"cannot reach {broker}: {error}") from error
        client.loop_start()
        self._answered.wait(_ANSWER_S)
        if not self._connected:
            self._stop()
            if self._refusal is not None:
                raise JobError(f"{broker} says {self._refusal}: check the user and {PASSWORD_VARIABLE}")
            raise JobError(f"{broker} does not answer: check the port, and whether it wants mqtts://")

    def _stop(self) -> None:
        self._client.on_disconnect = None
        self._client.disconnect()
        self._client.loop_stop()

    def _retain(self, payloads: dict[str, str]) -> None:
        """Sends these, or with none sends all again."""
        with self._retaining:
            self._retained |= payloads
            for name in payloads or self._retained:
                self._client.publish(f"{self._topic}/{name}", self._retained[name], retain=True)

    def _on_connect(
        self, client: Client, userdata: Any, flags: Any, reason: ReasonCode, properties: Any
    ) -> None:
        if reason.is_failure:
            self._refusal = reason
        else:
            if self._answered.is_set():
                log.warning("%s is back", self._broker)
            self._connected, self._overflowed = True, False
            self._retain({})
        self._answered.set()

    def _on_disconnect(self, *_: Any) -> None:
        if self._connected:
            log.warning("lost %s; monitoring goes on, and events are queued for it", self._broker)
        self._connected = False
        self._answered.set()
