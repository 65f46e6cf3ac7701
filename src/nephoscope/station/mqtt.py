"""The station's state over MQTT, announced to Home Assistant."""

import json
import logging
import os
import time
from dataclasses import dataclass
from math import ceil
from threading import Event, Thread
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from nephoscope.errors import NephoscopeError
from nephoscope.station.station import Station
from nephoscope.version import __version__

PASSWORD_VARIABLE = "NEPHOSCOPE_MQTT_PASSWORD"
DISCOVERY_PREFIX = "homeassistant"
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_MEASURED = {"state_class": "measurement"}
#: By component and key in the state.
ENTITIES: dict[tuple[str, str], dict[str, Any]] = {
    ("sensor", "cloud_cover"): {"name": "Cloud cover", "unit_of_measurement": "%", **_MEASURED},
    ("sensor", "oktas"): {"name": "Oktas", **_MEASURED},
    ("sensor", "sky_type"): {"name": "Sky type"},
    ("sensor", "reason"): {"name": "Why unsafe", "entity_category": "diagnostic"},
    # For this class, Home Assistant shows "on" as unsafe.
    ("binary_sensor", "safe"): {
        "name": "Sky",
        "device_class": "safety",
        "value_template": "{{ 'OFF' if value_json.safe else 'ON' }}",
    },
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Broker:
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
    def __init__(self, broker: Broker, station: Station) -> None:
        self.station, self.broker = station, broker
        self.node = f"nephoscope_{station.history.station_id[:8]}"
        self.state_topic = f"nephoscope/{self.node}/state"
        self.availability_topic = f"nephoscope/{self.node}/availability"
        self._stop, self._announced = Event(), Event()
        self._thread = Thread(target=self._run, daemon=True)
        self.client = client = Client(CallbackAPIVersion.VERSION2, self.node)
        client.username_pw_set(broker.user, os.environ.get(PASSWORD_VARIABLE))
        if broker.tls:
            client.tls_set()
        client.will_set(self.availability_topic, "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 8)
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_connect_fail = lambda *_: self._fault("can't reach the MQTT broker")
        client.on_disconnect = lambda *_: self._fault("lost the MQTT broker")

    def __enter__(self) -> None:
        self.client.connect_async(self.broker.host, self.broker.port, keepalive=20)
        self.client.loop_start()
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self.client.publish(self.availability_topic, "offline", retain=True)
        self.client.disconnect()
        self.client.loop_stop()

    def _fault(self, text: str) -> None:
        if not self._stop.is_set() and "mqtt" not in self.station.faults:
            self.station.faults["mqtt"] = text
            log.warning("%s; trying again", text)

    def _on_connect(self, client: Client, _: object, __: object, reason: Any, ___: object) -> None:
        if reason.is_failure:
            self._fault(f"the MQTT broker refused: {reason}")
            return
        self.station.faults.pop("mqtt", None)
        client.subscribe(f"{DISCOVERY_PREFIX}/status")
        self._announce()

    def _on_message(self, client: Client, _: object, message: MQTTMessage) -> None:
        if message.payload == b"online":  # Home Assistant has restarted
            self._announce()

    def _announce(self) -> None:
        device = {"identifiers": [self.node], "name": "Nephoscope", "sw_version": __version__}
        for (component, key), own in ENTITIES.items():
            config = {
                "unique_id": f"{self.node}_{key}",
                "device": device,
                "state_topic": self.state_topic,
                "availability_topic": self.availability_topic,
                "expire_after": ceil(self.station.limits.max_age),
                "value_template": f"{{{{ value_json.{key} }}}}",
            }
            topic = f"{DISCOVERY_PREFIX}/{component}/{self.node}/{key}/config"
            self.client.publish(topic, json.dumps(config | own), retain=True)
        self.client.publish(self.availability_topic, "online", retain=True)
        self._announced.set()

    def _state(self) -> dict[str, Any]:
        status = self.station.status()
        sky = status.current
        cover = sky.cloud_cover if sky else None
        return {
            "cloud_cover": None if cover is None else round(100 * cover, 1),
            "oktas": sky.oktas if sky else None,
            "sky_type": sky.sky_type if sky else None,
            "safe": status.objection is None,
            "reason": status.objection and status.objection[:250],
        }

    def _run(self) -> None:
        """On each frame, when safety changes, and often enough not to expire."""
        was_safe, due = None, 0.0
        while not self._stop.is_set():
            news = self.station.changed.wait(0.2) or self._announced.is_set()
            if news:
                self.station.changed.clear()
                self._announced.clear()
            state = self._state()
            if news or state["safe"] != was_safe or time.monotonic() > due:
                # Neither retained nor queued: an old "safe" must never be delivered.
                self.client.publish(self.state_topic, json.dumps(state))
                was_safe, due = state["safe"], time.monotonic() + self.station.limits.max_age / 3
