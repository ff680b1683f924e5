"""Count objects in view and publish the counts to MQTT, where Home Assistant discovers them."""

import argparse
import contextlib
import json
import os
import queue
import re
import sys
import threading

from camera import SOURCES, watch
from paho.mqtt import client as mqtt

import edgetask


class Broker:
    """Keeps the latest message of each topic on the broker, also after that has restarted."""

    def __init__(self, host, port, status_topic):
        self._messages, self._lock = {status_topic: "online"}, threading.Lock()
        self._status_topic, self._answer = status_topic, queue.Queue(1)
        self._client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        self._client.username_pw_set(os.getenv("MQTT_USERNAME"), os.getenv("MQTT_PASSWORD"))
        self._client.will_set(status_topic, "offline", retain=True)
        self._client.reconnect_delay_set(1, 10)
        self._client.on_connect = self._on_connect
        try:
            self._client.connect(host, port)
            self._client.loop_start()
            answer = self._answer.get(timeout=10)
        except (OSError, queue.Empty) as error:
            raise ConnectionError(f"No MQTT broker answers at {host}:{port}. {error}") from None
        if answer.is_failure:
            raise ConnectionError(f"The broker says: {answer}. Set MQTT_USERNAME, MQTT_PASSWORD.")

    def _on_connect(self, client, userdata, flags, answer, properties):
        if not self._answer.full():
            self._answer.put(answer)
        with self._lock:
            for topic, payload in self._messages.items():
                client.publish(topic, payload, retain=True)

    def keep(self, topic, payload):
        with self._lock:
            if self._messages.get(topic) != payload:
                self._messages[topic] = payload
                # Without a connection this is dropped, so an outage builds up no queue.
                self._client.publish(topic, payload, retain=True)

    def close(self):
        self.keep(self._status_topic, "offline")
        self._client.disconnect()
        self._client.loop_stop()


def topic_name(text):
    """Home Assistant allows only these characters; two names that differ stay different."""
    return re.sub(r"[^a-zA-Z0-9-]", lambda found: f"_{ord(found[0]):x}_", text)


def main(options):
    device = topic_name(options.name)
    status, topics = f"edgetask/{device}/status", {}
    with (
        edgetask.ObjectDetector(
            options.model, allow=options.label, min_score=options.min_score
        ) as detector,
        watch(detector, options.source) as stream,
        contextlib.closing(Broker(options.host, options.port, status)) as broker,
    ):
        for label in options.label:
            sensor = topic_name(label)
            topics[label] = f"edgetask/{device}/count/{sensor}"
            config = {
                "name": label,
                "unique_id": f"edgetask.{device}.{sensor}",
                "state_topic": topics[label],
                "state_class": "measurement",
                "availability_topic": status,
                "device": {"identifiers": [f"edgetask.{device}"], "name": options.name},
            }
            broker.keep(f"homeassistant/sensor/{device}/{sensor}/config", json.dumps(config))
        for seen in stream:
            for label, topic in topics.items():
                broker.keep(topic, sum(label in (it.label, it.display_name) for it in seen.result))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a detector")
    parser.add_argument("source", help=SOURCES)
    parser.add_argument("--host", required=True, help="the MQTT broker")
    parser.add_argument("--port", type=int, default=1883)
    parser.add_argument("--name", required=True, help="this camera's name in Home Assistant")
    parser.add_argument("--label", action="append", required=True, help="to count; repeatable")
    parser.add_argument("--min-score", type=float, default=0.5)
    try:
        main(parser.parse_args())
    except (edgetask.EdgeTaskError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        pass
