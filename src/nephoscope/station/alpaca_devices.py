"""ASCOM's ObservingConditions and SafetyMonitor, as answers to their members' names."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from nephoscope.station.station import Station
from nephoscope.version import __version__

NOT_IMPLEMENTED, INVALID_VALUE, NO_VALUE, NOT_CONNECTED, NO_ACTION = (
    0x400,
    0x401,
    0x402,
    0x407,
    0x40C,
)
MAX_CLIENTS = 256
OTHER_SENSORS = (
    *("dewpoint", "humidity", "pressure", "rainrate", "skybrightness", "skyquality"),
    *("skytemperature", "starfwhm", "temperature", "winddirection", "windgust", "windspeed"),
)

#: With names in lower case.
Parameters = Mapping[str, str]


class AlpacaError(Exception):
    def __init__(self, number: int, message: str) -> None:
        super().__init__(message)
        self.number = number


class BadRequest(Exception):
    """Alpaca answers what it can't even parse with HTTP 400."""


def _required(parameters: Parameters, name: str) -> str:
    if name.lower() not in parameters:
        raise BadRequest(f"{name} is missing.")
    return parameters[name.lower()]


class Device:
    kind: str
    interface_version: int
    description: str

    def __init__(self, station: Station) -> None:
        self.station = station
        self.name = f"Nephoscope {self.kind}"
        # One program's disconnecting must not cut off another.
        self._clients: set[str] = set()

    def state(self) -> dict[str, Any]:
        raise NotImplementedError

    def require_connection(self) -> None:
        if not self._clients:
            raise AlpacaError(NOT_CONNECTED, "Not connected.")

    def get(self, member: str, parameters: Parameters) -> Any:
        if member == "devicestate":
            self.require_connection()
            state = self.state() | {"TimeStamp": datetime.now(UTC).isoformat()}
            return [{"Name": name, "Value": value} for name, value in state.items()]
        members = {
            "connected": bool(self._clients),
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

    def put(self, member: str, parameters: Parameters) -> None:
        client = parameters.get("clientid", "")[:20]
        if member == "connected":
            wish = _required(parameters, "Connected").lower()
            if wish not in ("true", "false"):
                raise BadRequest("Connected must be True or False.")
            member = "connect" if wish == "true" else "disconnect"
        if member == "connect":
            if len(self._clients) < MAX_CLIENTS:
                self._clients.add(client)
        elif member == "disconnect":
            self._clients.discard(client)
        elif member == "action":
            raise AlpacaError(NO_ACTION, "There are no actions.")
        elif member in ("commandblind", "commandbool", "commandstring"):
            raise AlpacaError(NOT_IMPLEMENTED, "There are no commands.")
        else:
            raise BadRequest("There is no such member.")


class SafetyMonitor(Device):
    kind, interface_version = "SafetyMonitor", 3
    description = "Clear sky as a camera sees it. No rain sensor."

    def state(self) -> dict[str, Any]:
        return {"IsSafe": self.station.status().objection is None}

    def get(self, member: str, parameters: Parameters) -> Any:
        if member != "issafe":
            return super().get(member, parameters)
        self.require_connection()
        return self.state()["IsSafe"]


class ObservingConditions(Device):
    kind, interface_version = "ObservingConditions", 2
    description = "Cloud cover from a sky camera"

    def state(self) -> dict[str, Any]:
        sky = self.station.status().current
        cover = sky.cloud_cover if sky else None
        return {} if cover is None else {"CloudCover": round(100 * cover, 2)}

    def get(self, member: str, parameters: Parameters) -> Any:
        if member in OTHER_SENSORS:
            self._require_cloud_cover(member)
        if member not in (
            "cloudcover",
            "averageperiod",
            "sensordescription",
            "timesincelastupdate",
        ):
            return super().get(member, parameters)
        self.require_connection()
        if member == "averageperiod":
            return 0.0
        if member == "sensordescription":
            self._require_cloud_cover(_required(parameters, "SensorName"))
            return self.description
        if member == "timesincelastupdate":
            self._require_cloud_cover(parameters.get("sensorname") or "cloudcover")
            value = self.station.status().age
        else:
            value = self.state().get("CloudCover")
        if value is None:
            raise AlpacaError(NO_VALUE, f"No value: {self.station.status().objection}.")
        return value

    def put(self, member: str, parameters: Parameters) -> None:
        if member not in ("refresh", "averageperiod"):
            return super().put(member, parameters)
        self.require_connection()
        try:
            if member == "averageperiod" and float(_required(parameters, "AveragePeriod")) != 0:
                raise AlpacaError(INVALID_VALUE, "Only an AveragePeriod of 0 is supported.")
        except ValueError:
            raise BadRequest("AveragePeriod must be a number.") from None
        return None

    @staticmethod
    def _require_cloud_cover(sensor: str) -> None:
        if sensor.lower() != "cloudcover":
            number = NOT_IMPLEMENTED if sensor.lower() in OTHER_SENSORS else INVALID_VALUE
            raise AlpacaError(number, "The only sensor is CloudCover.")
