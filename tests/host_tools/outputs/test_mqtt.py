"""Against a real Mosquitto, on loopback."""

import getpass
import json
import os
import queue
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.host_tools.outputs.sessions import (
    DEVICE,
    HOSTILE,
    ROOT,
    Feeder,
    connected,
    gap,
    hostile_session,
    judged,
)
from tinybearing_compiler.errors import InputError, JobError
from tinybearing_host.outputs.mqtt import PASSWORD_VARIABLE, USER_VARIABLE, broker_at, mqtt_publisher

PATIENCE_S = 60
LOOPBACK = "127.0.0.1"


class Mosquitto:
    def __init__(self, folder):
        self.folder = folder
        with socket.create_server((LOOPBACK, 0)) as unused:
            self.port = unused.getsockname()[1]
        self.address = f"{LOOPBACK}:{self.port}"

    def start(self, *settings):
        lines = [f"user {getpass.getuser()}", f"listener {self.port} {LOOPBACK}", *settings]
        (self.folder / "broker.conf").write_text("\n".join([*lines, ""]))
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "install mosquitto"
        self._process = subprocess.Popen([program, "-c", "broker.conf"], cwd=self.folder)
        deadline = time.monotonic() + PATIENCE_S
        while True:
            with socket.socket() as probe:
                if probe.connect_ex((LOOPBACK, self.port)) == 0:
                    return
            assert self._process.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    @contextmanager
    def subscribed(self, topic, client_id=""):
        """Yields a function that gives the next message. With an id, the session outlasts a restart."""
        messages, ready = queue.Queue(), queue.Queue()
        client = Client(CallbackAPIVersion.VERSION2, client_id, clean_session=not client_id)
        client.on_message = lambda client, userdata, message: messages.put(message)
        client.on_subscribe = lambda *_: ready.put(True)
        client.connect(LOOPBACK, self.port)
        client.subscribe(topic, qos=1)
        client.loop_start()
        ready.get(timeout=PATIENCE_S)
        try:
            yield lambda: messages.get(timeout=PATIENCE_S)
        finally:
            client.disconnect()
            client.loop_stop()

    def first(self, topic):
        with self.subscribed(topic) as receive:
            return receive()


@pytest.fixture(autouse=True)
def no_login(monkeypatch):
    monkeypatch.delenv(PASSWORD_VARIABLE, raising=False)
    monkeypatch.delenv(USER_VARIABLE, raising=False)


@pytest.fixture
def mosquitto(tmp_path):
    broker = Mosquitto(tmp_path)
    broker.start("allow_anonymous true")
    yield broker
    broker.stop()


def test_a_late_subscriber_finds_the_state_and_that_the_monitor_has_left(mosquitto):
    with mqtt_publisher(broker_at(f"mqtt://{mosquitto.address}/plant/a")) as output:
        Feeder(output)([connected(), judged(0), judged(1, "outer", alarm=True)])
        assert mosquitto.first("plant/a/+/ttyUSB0/status").payload == b"online"
    state, status = (mosquitto.first(f"plant/a/+/ttyUSB0/{name}") for name in ("state", "status"))
    assert (state.retain, status.retain, status.payload) == (True, True, b"offline")
    assert json.loads(state.payload)["alarm"] == json.loads(state.payload)["verdict"] == "outer"


def test_a_lost_board_is_not_left_healthy_and_a_replay_does_not_speak_for_it(mosquitto):
    for events in [connected(), judged(0), gap(1)], [connected(replaying=True), judged(0, "outer")]:
        with mqtt_publisher(broker_at(mosquitto.address)) as output:
            Feeder(output)(events)
    assert json.loads(mosquitto.first("tinybearing/+/ttyUSB0/state").payload)["verdict"] == "no-verdict"
    assert json.loads(mosquitto.first("tinybearing/+/ttyUSB0-replay/state").payload)["verdict"] == "outer"


def test_a_hostile_name_is_one_level_of_a_topic(mosquitto):
    with mqtt_publisher(broker_at(mosquitto.address)) as output:
        Feeder(output)(hostile_session())
    assert json.loads(mosquitto.first("tinybearing/+/+/state").payload)["device"] == HOSTILE


def test_a_killed_monitor_leaves_its_last_will(mosquitto):
    script = f"""
from tests.host_tools.outputs.test_mqtt import *
with mqtt_publisher(broker_at({mosquitto.address!r})) as output:
    Feeder(output)([connected()])
    input()
"""
    with (
        mosquitto.subscribed("tinybearing/+/+/status") as receive,
        subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, cwd=ROOT) as child,
    ):
        assert receive().payload == b"online"
        child.kill()
        assert receive().payload == b"offline"


def test_a_broker_that_restarts_empty_gets_the_latest_state_again(mosquitto):
    with mqtt_publisher(broker_at(mosquitto.address)) as output:
        feed = Feeder(output)
        feed([connected(), judged(0)])
        mosquitto.stop()
        feed([judged(1), judged(2, "outer")])
        mosquitto.start("allow_anonymous true")
        assert mosquitto.first("tinybearing/+/+/status").payload == b"online"
        assert json.loads(mosquitto.first("tinybearing/+/+/state").payload)["window"] == 2


def test_no_event_is_lost_through_a_restart(mosquitto):
    settings = "allow_anonymous true", "persistence true"
    mosquitto.stop()
    mosquitto.start(*settings)
    with (
        mosquitto.subscribed("tinybearing/+/+/events", "historian") as receive,
        mqtt_publisher(broker_at(mosquitto.address)) as output,
    ):
        feed = Feeder(output)
        feed([connected(), judged(0)])
        mosquitto.stop()
        feed(map(judged, range(1, 40)))
        mosquitto.start(*settings)
        missing = set(range(40))
        while missing:
            missing.discard(json.loads(receive().payload).get("window"))


def test_tls_checks_the_certificate_and_the_password_comes_from_the_environment(mosquitto, monkeypatch):
    for command in [
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem "
        f"-out ca.pem -subj /CN=test -addext subjectAltName=IP:{LOOPBACK}",
        "mosquitto_passwd -b -c passwords monitor secret",
    ]:
        subprocess.run(command.split(), cwd=mosquitto.folder, check=True, capture_output=True)
    mosquitto.stop()
    mosquitto.start("certfile ca.pem", "keyfile key.pem", "password_file passwords", "persistence true")

    def publish(password, scheme="mqtts", ca_file=mosquitto.folder / "ca.pem"):
        monkeypatch.setenv(PASSWORD_VARIABLE, password)
        with mqtt_publisher(broker_at(f"{scheme}://monitor@{mosquitto.address}", ca_file)) as output:
            Feeder(output)([connected(), judged(0)])

    with pytest.raises(JobError, match=f"Not authorized.*{PASSWORD_VARIABLE}"):
        publish("wrong")
    with pytest.raises(JobError, match="certificate verify failed"):
        publish("secret", ca_file=None)
    with pytest.raises(JobError, match="mqtts://"):
        publish("secret", "mqtt", None)
    publish("secret")
    mosquitto.stop()
    mosquitto.start("allow_anonymous true", "persistence true")
    assert json.loads(mosquitto.first("tinybearing/+/+/state").payload)["device"] == DEVICE


def test_a_broker_that_is_down_at_the_start_is_an_error(mosquitto):
    mosquitto.stop()
    with (
        pytest.raises(JobError, match="cannot reach"),
        mqtt_publisher(broker_at(mosquitto.address)) as output,
    ):
        Feeder(output)([connected()])


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("mqtt://me:secret@localhost", PASSWORD_VARIABLE),
        ("me@localhost", "mqtt:// to send the password in clear"),
        ("mqtts://localhost", "no user"),
        ("http://me@localhost:80", "`mqtt` takes"),
        ("mqtt://me@localhost:port", "`mqtt` takes"),
        ("mqtt://me@localhost/a/#", "prefix"),
    ],
)
def test_an_address_that_is_wrong_or_would_leak_the_password_is_refused(monkeypatch, address, message):
    monkeypatch.setenv(PASSWORD_VARIABLE, "secret")
    with pytest.raises(InputError, match=message) as caught:
        broker_at(address)
    assert "secret" not in str(caught.value)
