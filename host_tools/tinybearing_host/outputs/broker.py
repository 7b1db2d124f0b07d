"""Where an MQTT broker is, and how to be let in."""

import os
import socket
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from tinybearing_compiler.errors import InputError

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
        raise InputError(f"--mqtt takes {_FORM}") from None
    prefix = unquote(url.path).strip("/") or "tinybearing"
    if not url.hostname or url.scheme not in _PORTS or url.query:
        raise InputError(f"--mqtt takes {_FORM}")
    if "#" in address or set(prefix) & set("+#\0") or prefix.startswith("$"):
        raise InputError("an MQTT prefix cannot hold + or #, or begin with $")
    if url.password is not None:
        raise InputError(f"other users can read a command line: put the password in {PASSWORD_VARIABLE}")
    user = unquote(url.username) if url.username else os.environ.get(USER_VARIABLE)
    password = os.environ.get(PASSWORD_VARIABLE) or None
    if password and not user:
        raise InputError(f"{PASSWORD_VARIABLE} is set, but no user is: --mqtt takes {_FORM}")
    if url.scheme == "mqtt" and password and not has_scheme:
        raise InputError("write mqtts:// before the broker for TLS, or mqtt:// to send the password in clear")
    if url.scheme == "mqtt" and ca_file:
        raise InputError("--mqtt-ca is for TLS: write mqtts:// before the broker")
    return Broker(
        url.hostname, port, prefix, _tls(ca_file) if url.scheme == "mqtts" else None, user, password
    )


def _tls(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise InputError(f"{ca_file}: no certificate could be read from it ({error.strerror})") from error
