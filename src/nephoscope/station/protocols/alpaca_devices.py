"""ASCOM's ObservingConditions and SafetyMonitor, as answers to their members' names."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from cachetools import LRUCache

from nephoscope.station.station import Station
from nephoscope.version import __version__

#: ASCOM's error numbers.
NOT_IMPLEMENTED, INVALID_VALUE, NO_VALUE, NOT_CONNECTED, NO_ACTION = (
    0x400,
    0x401,
    0x402,
    0x407,
    0x40C,
)
#: Whose connection is remembered: as many as the server has connections.
MAX_CLIENTS = 256
OTHER_SENSORS = (
    *("dewpoint", "humidity", "pressure", "rainrate", "skybrightness", "skyquality"),
    *("skytemperature", "starfwhm", "temperature", "winddirection", "windgust", "windspeed"),
)


class AlpacaError(Exception):
    """Answered with HTTP 200, and its number in the body."""

    def __init__(self, number: int, message: str) -> None:
        super().__init__(message)
        self.number = number


class BadRequest(Exception):
    """Alpaca answers what it can't even parse with HTTP 400."""


@dataclass(frozen=True)
class Call:
    """One request's sender and parameters. Alpaca minds the case of a form's names only."""

    host: str
    #: With names in lower case.
    query: Mapping[str, str]
    form: Mapping[str, str]

    def get(self, name: str) -> str | None:
        return self.form.get(name, self.query.get(name.lower()))

    def required(self, name: str) -> str:
        if (value := self.get(name)) is None:
            raise BadRequest(f"{name} is missing. In a form, its letter case counts.")
        return value

    @property
    def client(self) -> tuple[str, str]:
        return self.host, (self.get("ClientID") or "")[:20]


class Device:
    """The members that every ASCOM device has. `get` and `put` take their names in lower case."""

    kind: str
    interface_version: int
    description: str

    def __init__(self, station: Station) -> None:
        self.station = station
        self.name = f"Nephoscope {self.kind}"
        # One program's disconnecting must not cut off another.
        self._connected: LRUCache[tuple[str, str], bool] = LRUCache(MAX_CLIENTS)

    def state(self) -> dict[str, Any]:
        raise NotImplementedError

    def is_connected(self, call: Call) -> bool:
        """A request with no ClientID may be from any client on its host."""
        host, name = call.client
        others = (on for (its_host, _), on in self._connected.items() if its_host == host)
        return self._connected.get(call.client, not name and any(others))

    def require_connection(self, call: Call) -> None:
        # Some programs connect under one ClientID, and read under others.
        if not self._connected.get(call.client, any(self._connected.values())):
            raise AlpacaError(NOT_CONNECTED, "Not connected.")

    def get(self, member: str, call: Call) -> Any:
        if member == "devicestate":
            self.require_connection(call)
            state = self.state() | {"TimeStamp": datetime.now(UTC).isoformat()}
            return [{"Name": name, "Value": value} for name, value in state.items()]
        members = {
            "connected": self.is_connected(call),
            "connecting": False,
            "description": self.description,
            "driverinfo": f"Nephoscope {__version__}, model {self.station.analyzer.model.name}",
            "driverversion": __version__.rpartition(".")[0],
            "interfaceversion": self.interface_version,
            "name": self.name,
            "supportedactions": [],
        }
        if member not in members:
            raise BadRequest("There is no such member.")
        return members[member]

    def put(self, member: str, call: Call) -> None:
        if member == "connected":
            wish = call.required("Connected").lower()
            if wish not in ("true", "false"):
                raise BadRequest("Connected must be True or False.")
            member = "connect" if wish == "true" else "disconnect"
        if member in ("connect", "disconnect"):
            self._connected[call.client] = member == "connect"
        elif member == "action":
            raise AlpacaError(NO_ACTION, "There are no actions.")
        elif member in ("commandblind", "commandbool", "commandstring"):
            raise AlpacaError(NOT_IMPLEMENTED, "There are no commands.")
        else:
            raise BadRequest("There is no such member.")


class SafetyMonitor(Device):
    """The verdict."""

    kind, interface_version = "SafetyMonitor", 3
    description = "Clear sky as a camera sees it. No rain sensor."

    def state(self) -> dict[str, Any]:
        return {"IsSafe": self.station.status().objection is None}

    def get(self, member: str, call: Call) -> Any:
        if member != "issafe":
            return super().get(member, call)
        return self.state()["IsSafe"]  # INDI and KStars ask without connecting


class ObservingConditions(Device):
    """Cloud cover, in percent."""

    kind, interface_version = "ObservingConditions", 2
    description = "Cloud cover from a sky camera"

    def state(self) -> dict[str, Any]:
        sky = self.station.status().current
        cover = sky.cloud_cover if sky else None
        return {} if cover is None else {"CloudCover": round(100 * cover, 2)}

    def get(self, member: str, call: Call) -> Any:
        if member in OTHER_SENSORS:
            self._require_cloud_cover(member)
        if member not in (
            "cloudcover",
            "averageperiod",
            "sensordescription",
            "timesincelastupdate",
        ):
            return super().get(member, call)
        self.require_connection(call)
        if member == "averageperiod":
            return 0.0
        if member == "sensordescription":
            self._require_cloud_cover(call.required("SensorName"))
            return self.description
        if member == "timesincelastupdate":
            self._require_cloud_cover(call.get("SensorName") or "cloudcover")
            age = self.station.status().age
            return -1.0 if age is None else age
        if (value := self.state().get("CloudCover")) is None:
            raise AlpacaError(NO_VALUE, f"No value: {self.station.status().why_not_current}.")
        return value

    def put(self, member: str, call: Call) -> None:
        if member not in ("refresh", "averageperiod"):
            return super().put(member, call)
        try:
            period = float(call.required("AveragePeriod")) if member == "averageperiod" else 0
        except ValueError:
            raise BadRequest("AveragePeriod must be a number.") from None
        self.require_connection(call)
        if period != 0:
            raise AlpacaError(INVALID_VALUE, "Only an AveragePeriod of 0 is supported.")
        return None

    @staticmethod
    def _require_cloud_cover(sensor: str) -> None:
        if sensor.lower() != "cloudcover":
            number = NOT_IMPLEMENTED if sensor.lower() in OTHER_SENSORS else INVALID_VALUE
            raise AlpacaError(number, "The only sensor is CloudCover.")
