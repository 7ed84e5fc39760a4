"""Devices of the house behind a Homey: its Web API and its Socket.IO 2 events.

Like a real one, it stores and echoes a written value whether or not the device ever gets it.
"""

import asyncio
import json
import re
import uuid
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from aiohttp import web

from engine_sdk import AVAILABLE, Value
from integrations.simulator.actuator import Actuator
from integrations.simulator.device import Device
from integrations.simulator.served import Peer, SimulatedServer

NAMESPACE = "/api"
PING_INTERVAL = 25
PING_TIMEOUT = 20


class HomeyCapability(NamedTuple):
    id: str
    type: str
    setable: bool = False
    scale: int = 1
    """How many of ours make one of Homey's."""


_CAPABILITIES = {
    "on": HomeyCapability("onoff", "boolean", True),
    "brightness": HomeyCapability("dim", "number", True, 100),
    "speed": HomeyCapability("fan_speed", "number", True, 100),
    "position": HomeyCapability("windowcoverings_set", "number", True, 100),
    "locked": HomeyCapability("locked", "boolean", True),
    "mode": HomeyCapability("thermostat_mode", "enum", True),
    "setpoint": HomeyCapability("target_temperature", "number", True),
    "temperature": HomeyCapability("measure_temperature", "number"),
    "illuminance": HomeyCapability("measure_luminance", "number"),
    "humidity": HomeyCapability("measure_humidity", "number"),
    "power": HomeyCapability("measure_power", "number"),
    "battery": HomeyCapability("measure_battery", "number"),
    "volume_flow_rate": HomeyCapability("measure_water", "number"),
    "occupancy": HomeyCapability("alarm_motion", "boolean"),
    "moisture": HomeyCapability("alarm_water", "boolean"),
    "open": HomeyCapability("alarm_contact", "boolean"),
}
_CLASSES = {
    "light": "light",
    "switch": "socket",
    "fan": "fan",
    "cover": "blinds",
    "lock": "lock",
    "climate": "thermostat",
}


def _id(name: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


class HomeyServer(SimulatedServer):
    """Serves simulated devices as a Homey does."""

    service_type = "_homey._tcp"

    def __init__(self, devices: Sequence[Device], key: str, id: str = "5eed" * 6, **where: Any) -> None:
        super().__init__(devices, **where)
        self.key = key
        self.id = id
        self.realtime = self.may_control = True
        self.drivers_confirm = True
        """Else a driver says nothing of a value that Homey already holds."""
        self.write_seconds = 0.0
        """How long a driver takes over a write."""
        self.users: dict[str, dict[str, Any]] | None = None
        """By id. None if the key may not read them."""
        self.writes: list[dict[str, Any]] = []
        self.held: dict[str, dict[str, Any]] = {}
        """By id, each device as the API gives it."""
        self._by_id = {_id(device.id): device for device in devices}
        for device in devices:
            self.announced(device)

    def id_of(self, device: Device) -> str:
        return _id(device.id)

    def announced(self, device: Device) -> None:
        if (id := _id(device.id)) not in self._by_id:
            return
        if id not in self.held:
            self.held[id] = self._describe(device)
            self.reported(device, device.retained)
        self.held[id]["name"] = device.name.replace("_", " ").capitalize()
        self.emit("homey:manager:devices", "device.update", self.held[id])

    def reported(self, device: Device, values: Mapping[str, Value]) -> None:
        if (held := self.held.get(_id(device.id))) is None:
            return
        held["available"] = device.reachable  # this makes no event
        held["unavailableMessage"] = None if device.reachable else "The device does not answer."
        if values.keys() - {AVAILABLE} and device.battery is not None:
            held["lastSeenAt"] = self._stamp()
        for name, value in values.items():
            if (kind := _CAPABILITIES.get(name)) and (capability := held["capabilitiesObj"].get(kind.id)):
                value = round(value / kind.scale, 4) if kind.scale > 1 and isinstance(value, int | float) else value
                if self.drivers_confirm or not kind.setable or value != capability["value"]:
                    self.store(held["id"], kind.id, value, f"homey:{uuid.uuid4()}")

    def store(self, device_id: str, capability: str, value: Value, transaction: str) -> None:
        self.held[device_id]["capabilitiesObj"][capability] |= {"value": value, "lastUpdated": self._stamp()}
        said = {"capabilityId": capability, "value": value, "transactionId": transaction}
        self.emit(f"homey:device:{device_id}", "capability", said | {"transactionTime": round(self.wall * 1000)})

    def emit(self, uri: str, kind: str, payload: object) -> None:
        for peer in (peer for peer in self.peers if uri in peer.topics):
            peer.send(f"42{NAMESPACE},{json.dumps([uri, kind, payload])}")

    def _stamp(self) -> str:
        return datetime.fromtimestamp(self.wall, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def _describe(self, device: Device) -> dict[str, Any]:
        names = [name for part in device.parts for name in part.properties if name in _CAPABILITIES]
        kinds = [_CAPABILITIES[name] for name in names if name != "open" or not isinstance(device, Actuator)]
        blank: dict[str, Any] = {"value": None, "lastUpdated": None, "getable": True, "units": None, "options": {}}
        return {
            "id": _id(device.id),
            "zone": _id(f"zone {device.area or ''}"),
            "class": _CLASSES.get(device.parts[0].entity_type if device.parts else "", "sensor"),
            "virtualClass": None,
            "driverId": f"homey:app:org.example.simulator:{type(device).__name__.lower()}",
            "ready": True,
            "lastSeenAt": None,
            "capabilities": [kind.id for kind in kinds],
            "capabilitiesObj": {
                kind.id: {"id": kind.id, "type": kind.type, "title": kind.id, "setable": kind.setable, **blank}
                | ({"min": 0, "max": 1, "decimals": 2} if kind.scale > 1 else {})
                for kind in kinds
            },
            "energyObj": {"W": None, "batteries": None, "cumulative": None},
            "settings": {},
        }

    def _identity(self) -> tuple[str, Mapping[str, str]]:
        return f"homey-{self.id}", {"id": self.id, "name": "Simulated Homey", "model": "homey5q", "version": "13.4.1"}

    def _routes(self) -> list[web.RouteDef]:
        device = "/api/manager/devices/device"
        return [
            web.get("/api/manager/system/ping", self._ping),
            web.get("/api/manager/zones/zone", self._guarded(self._zones)),
            web.get("/api/manager/users/user", self._users),
            web.get(device, self._guarded(lambda: self.held)),
            web.get(device + "/{id}", self._guarded(lambda id: self.held[id])),
            web.put(device + "/{id}/capability/{capability}", self._guarded(self._write)),
            web.get("/socket.io/", self._socket),
        ]

    async def _ping(self, request: web.Request) -> web.Response:
        self.secrets_heard += "Authorization" in request.headers
        return web.Response(headers={"X-Homey-ID": self.id, "X-Homey-Version": "13.4.1"})

    def _guarded(self, answer: Callable[..., object]) -> Callable[[web.Request], Any]:
        async def handle(request: web.Request) -> web.Response:
            self.secrets_heard += "Authorization" in request.headers
            if request.headers.get("Authorization") != f"Bearer {self.key}":
                return _error(401, "Invalid Token")
            if request.method == "PUT" and not self.may_control:
                return _error(403, "Missing Scopes")
            try:
                body = [await request.json()] if request.method == "PUT" else []
                await asyncio.sleep(self.write_seconds if body else 0)
                return web.json_response(answer(*body, **request.match_info))
            except KeyError:
                return _error(404, "Not Found")
            except (ValueError, TypeError) as error:
                return _error(400, str(error))

        return handle

    async def _users(self, request: web.Request) -> web.Response:
        answer: web.Response = await self._guarded(lambda: self.users)(request)
        return _error(403, "Missing Scopes") if self.users is None and answer.status == 200 else answer

    def _zones(self) -> object:
        top = _id("zone ")
        names = {device.area or "" for device in self.devices} | {""}
        zones = ((_id(f"zone {name}"), name.replace("_", " ").capitalize() or "Home") for name in sorted(names))
        return {
            id: {"id": id, "name": name, "parent": None if id == top else top, "active": False} for id, name in zones
        }

    def _write(self, body: Mapping[str, Any], id: str, capability: str) -> object:
        device = self._by_id[id]
        held = self.held[id]["capabilitiesObj"][capability]
        value = body["value"]
        name, kind = next((name, known) for name, known in _CAPABILITIES.items() if known.id == capability)
        fits = isinstance(value, {"boolean": bool, "number": int | float, "enum": str}[kind.type])
        if not (held["setable"] and isinstance(device, Actuator) and fits and (kind.scale == 1 or 0 <= value <= 1)):
            raise ValueError(f"Invalid Capability Value: {capability}")
        self.writes.append({"capability": capability, **body})
        self.store(id, capability, value, body.get("transactionId") or f"api:{uuid.uuid4()}")
        device.command({name: value * kind.scale if kind.scale > 1 else value})
        return {}

    async def _socket(self, request: web.Request) -> web.StreamResponse:
        if not self.realtime or request.query.get("EIO") != "3":
            return _error(400, "Bad Request")
        async with self._accepted(request) as peer:
            times = {"pingInterval": PING_INTERVAL * 1000, "pingTimeout": PING_TIMEOUT * 1000}
            peer.send("0" + json.dumps({"sid": uuid.uuid4().hex, "upgrades": [], **times}))
            peer.send("40")
            try:
                async with asyncio.timeout(PING_INTERVAL + PING_TIMEOUT) as patience:
                    async for message in peer.socket:
                        if message.data == "2":
                            patience.reschedule(self.house.now + PING_INTERVAL + PING_TIMEOUT)
                        self._answer(peer, str(message.data))
            except TimeoutError:
                await peer.socket.close()
        return peer.socket

    def _answer(self, peer: Peer, text: str) -> None:
        if text == "2":
            peer.send("3")
        elif text.startswith(f"40{NAMESPACE}"):
            peer.send(f"40{NAMESPACE}," if "admitted" in peer.topics else f'44{NAMESPACE},"Unauthorized"')
        elif call := re.fullmatch(rf"42({NAMESPACE},)?(\d*)(\[.*)", text):
            event, argument = json.loads(call[3])
            outcome: list[object] = [None]
            if event == "handshakeClient":
                self.secrets_heard += 1
                admitted = argument == {"token": self.key, "homeyId": self.id}
                peer.topics |= {"admitted"} if admitted else set()
                outcome = [None, {"namespace": NAMESPACE, "success": True}] if admitted else [{"statusCode": 401}]
            elif event == "subscribe" and "admitted" in peer.topics:
                peer.topics.add(argument)
            if call[2]:
                peer.send(f"43{call[1] or ''}{call[2]}{json.dumps(outcome)}")


def _error(status: int, text: str) -> web.Response:
    return web.json_response({"statusCode": status, "error": text, "error_description": text}, status=status)
