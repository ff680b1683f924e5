"""Each test starts a Mosquitto of its own, on the loopback interface."""

import contextlib
import getpass
import importlib.util
import json
import re
import signal
import socket
import subprocess

import pytest

from tests.examples import running
from tests.examples.running import Camera, scene, wait_until

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("paho"), reason="needs paho-mqtt")

HOST = "127.0.0.1"
STATUS, CAT, DOG = (f"edgetask/door/{end}" for end in ("status", "count/cat", "count/dog"))
# What Home Assistant's discovery listens to.
DISCOVERY = r"homeassistant/sensor/[a-zA-Z0-9_-]+/[a-zA-Z0-9_-]+/config"


@pytest.fixture
def port():
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


@contextlib.contextmanager
def mosquitto(folder, port, access="allow_anonymous true"):
    """It keeps nothing on disk, so a new one has forgotten every retained message."""
    settings = folder / "mosquitto.conf"
    settings.write_text(f"listener {port} {HOST}\nuser {getpass.getuser()}\n{access}\n")

    def listening():
        with socket.socket() as client:
            return client.connect_ex((HOST, port)) == 0

    with running.started([running.program("mosquitto"), "-c", settings]):
        wait_until(listening)
        yield


@contextlib.contextmanager
def subscribed(port):
    """The latest message of each topic."""
    from paho.mqtt import client as mqtt

    latest = {}
    client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    client.on_message = lambda _, __, new: latest.update({new.topic: new.payload.decode()})
    client.connect(HOST, port)
    client.subscribe("#")
    client.loop_start()
    try:
        yield latest
    finally:
        client.disconnect()
        client.loop_stop()


def arguments(folder, port, source, name="door", labels=("cat", "dog", "bird")):
    (folder / "detector.tflite").write_bytes(running.colour_detector(labels))
    options = [
        "--host",
        HOST,
        "--port",
        port,
        "--name",
        name,
        "--label",
        labels[0],
        "--label",
        labels[1],
    ]
    return "home_assistant.py", folder / "detector.tflite", source, *options


@pytest.fixture
def photo(tmp_path):
    scene("red").save(tmp_path / "cat.png")
    return tmp_path / "cat.png"


def test_a_later_subscriber_discovers_the_sensors_whatever_their_names(tmp_path, port, photo):
    labels = ("chat/tigré #1", "chat+tigré #1", "bird")
    with mosquitto(tmp_path, port):
        assert running.run(*arguments(tmp_path, port, photo, "Front door", labels))[0] == 0
        with subscribed(port) as latest:
            wait_until(lambda: len(latest) == 5 and "offline" in latest.values())
    sensors = [json.loads(latest[topic]) for topic in latest if re.fullmatch(DISCOVERY, topic)]
    counts = {sensor["name"]: latest[sensor["state_topic"]] for sensor in sensors}
    assert counts == {labels[0]: "1", labels[1]: "0"}
    assert len({sensor["unique_id"] for sensor in sensors}) == 2
    assert {sensor["device"]["name"] for sensor in sensors} == {"Front door"}
    assert {latest[sensor["availability_topic"]] for sensor in sensors} == {"offline"}


def test_it_survives_a_restart_of_the_broker(tmp_path, port):
    camera = Camera(tmp_path)
    camera.show(scene("red"))
    words = running.command(*arguments(tmp_path, port, "picamera:1"))
    with contextlib.ExitStack() as example:
        with mosquitto(tmp_path, port), subscribed(port) as before:
            process = example.enter_context(running.started(words, **camera.variables))
            wait_until(lambda: len(before) == 5)
            assert (before[STATUS], before[CAT], before[DOG]) == ("online", "1", "0")
            expected = before | {CAT: "0", DOG: "1"}
        camera.show(scene("lime"))
        with mosquitto(tmp_path, port), subscribed(port) as after:
            wait_until(lambda: after == expected)
            process.send_signal(signal.SIGKILL)
            wait_until(lambda: after[STATUS] == "offline")
    assert camera.events() == ["open 1"]


def test_a_broker_that_wants_a_password(tmp_path, port, photo):
    passwords = tmp_path / "passwords"
    subprocess.run(
        [running.program("mosquitto_passwd"), "-c", "-b", passwords, "pi", "right"], check=True
    )
    words = arguments(tmp_path, port, photo)
    with mosquitto(tmp_path, port, f"password_file {passwords}"):
        assert running.run(*words, MQTT_USERNAME="pi", MQTT_PASSWORD="right")[0] == 0
        status, _, errors = running.run(*words, MQTT_USERNAME="pi", MQTT_PASSWORD="wrong")
    assert status == 1
    assert "Not authorized" in errors


def test_no_broker_is_an_error(tmp_path, photo):
    # Bound but not listening, so that the port is ours and refuses.
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        port = closed.getsockname()[1]
        status, _, errors = running.run(*arguments(tmp_path, port, photo))
    assert status == 1
    assert f"No MQTT broker answers at {HOST}:{port}" in errors
