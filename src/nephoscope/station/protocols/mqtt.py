"""The station's state over MQTT, announced to Home Assistant."""

import json
import os
import ssl
import sys
from dataclasses import dataclass
from math import ceil
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from nephoscope.errors import NephoscopeError
from nephoscope.station import clocks
from nephoscope.station.addresses import failure_cause
from nephoscope.station.protocols.entities import entities, published_columns, state_of
from nephoscope.station.station import Station, Status
from nephoscope.version import __version__

PASSWORD_VARIABLE = "NEPHOSCOPE_MQTT_PASSWORD"
DISCOVERY_PREFIX = "homeassistant"
_PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class Broker:
    """Where to publish. Its password is in the environment."""

    host: str
    port: int
    tls: bool
    user: str | None

    @classmethod
    def parse(cls, url: str) -> Self:
        """No message repeats the URL, in case it holds a password."""
        try:
            parts = urlsplit(url)
            port = parts.port or _PORTS[parts.scheme]
            if not parts.hostname or parts.scheme not in _PORTS or parts.path.strip("/"):
                raise ValueError
        except (ValueError, KeyError):
            raise NephoscopeError("--mqtt takes mqtt://[USER@]HOST[:PORT], or mqtts://.") from None
        if parts.password is not None:
            raise NephoscopeError(
                f"Anyone can read a command's arguments. Put the password in {PASSWORD_VARIABLE}."
            )
        user = unquote(parts.username) if parts.username else None
        return cls(parts.hostname, port, parts.scheme == "mqtts", user)


class Publisher:
    """Connected, and connecting again, while it is entered."""

    def __init__(self, broker: Broker, station: Station) -> None:
        self.station, self.broker = station, broker
        self.node = f"nephoscope_{station.history.station_id[:8]}"
        self.state_topic = f"nephoscope/{self.node}/state"
        self.availability_topic = f"nephoscope/{self.node}/availability"
        self._columns = published_columns(station.analyzer)
        self._told: object = None
        self._due, self._stopping = 0.0, False
        self.client = client = Client(CallbackAPIVersion.VERSION2, self.node)
        client.username_pw_set(broker.user, os.environ.get(PASSWORD_VARIABLE))
        if broker.tls:
            client.tls_set()
        client.will_set(self.availability_topic, "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 8)
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_connect_fail, client.on_disconnect = self._on_connect_fail, self._on_disconnect

    def __enter__(self) -> None:
        self.client.connect_async(self.broker.host, self.broker.port, keepalive=20)
        self.client.loop_start()

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self.client.publish(self.availability_topic, "offline", retain=True)
        self.client.disconnect()
        self.client.loop_stop()

    def _fault(self, text: str) -> None:
        if not self._stopping:
            self.station.faults.report("mqtt", text)

    def _on_connect_fail(self, *_: object) -> None:
        # paho passes no cause, but calls this while it handles the error.
        error = sys.exception()
        words = "won't trust" if isinstance(error, ssl.SSLCertVerificationError) else "can't reach"
        self._fault(f"{words} the MQTT broker: {failure_cause(error)}")

    def _on_disconnect(self, *_: object) -> None:
        if "mqtt" not in self.station.faults:  # a refusal says more
            self._fault("lost the MQTT broker")

    def _on_connect(self, client: Client, _: object, __: object, reason: Any, ___: object) -> None:
        if reason.is_failure:
            self._fault(f"the MQTT broker refused: {reason}")
            return
        self.station.faults.clear("mqtt")
        client.subscribe(f"{DISCOVERY_PREFIX}/status")
        self._announce()

    def _on_message(self, client: Client, _: object, message: MQTTMessage) -> None:
        if message.payload == b"online":  # Home Assistant has restarted
            self._announce()

    def _announce(self) -> None:
        device = {"identifiers": [self.node], "name": "Nephoscope", "sw_version": __version__}
        for (component, key), own in entities(self._columns).items():
            config = {
                "unique_id": f"{self.node}_{key}",
                "device": device,
                "state_topic": self.state_topic,
                "availability_topic": self.availability_topic,
                "expire_after": ceil(self.station.limits.max_age),
            }
            topic = f"{DISCOVERY_PREFIX}/{component}/{self.node}/{key}/config"
            self.client.publish(topic, json.dumps(config | own), retain=True)
        self.client.publish(self.availability_topic, "online", retain=True)
        self._told = None

    def hear(self, status: Status) -> None:
        """Publishes on each frame, when the verdict changes, and often enough not to expire."""
        news = status.latest and status.latest.number, status.objection and status.objection.kind
        if news != self._told or clocks.steady() > self._due:
            self._told, self._due = news, clocks.steady() + self.station.limits.max_age / 3
            # Neither retained nor queued: an old "safe" must never be delivered.
            self.client.publish(self.state_topic, json.dumps(state_of(status, self._columns)))
