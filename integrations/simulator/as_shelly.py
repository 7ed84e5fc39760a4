"""Devices of the house as the components of one Shelly, with its JSON-RPC and its digest login.

The first device is the Shelly's own: it is off the network when that one is.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from aiohttp import WSMsgType, web

from engine_sdk import AVAILABLE, JAMMED, Value
from integrations.simulator.actuator import Actuator
from integrations.simulator.appliances import Lamp, Relay
from integrations.simulator.device import Device
from integrations.simulator.motors import Cover
from integrations.simulator.sensors import Button, Contact, PowerMeter, Thermometer
from integrations.simulator.served import Peer, SimulatedServer

NONCE_SECONDS = 3600
_KINDS = {
    Relay: "switch",
    Lamp: "light",
    Cover: "cover",
    Button: "input",
    Contact: "input",
    PowerMeter: "em1",
    Thermometer: "temperature",
}
_PUSHES = {"single": "single_push", "double": "double_push", "hold": "long_push", "release": "btn_up"}
_COVER_CALLS: Mapping[str, Mapping[str, Value]] = {
    "open": {"open": True},
    "close": {"open": False},
    "stop": {"stop": True},
}


class _Fault(Exception):
    """A code and a message."""


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


class ShellyServer(SimulatedServer):
    """Serves simulated devices as the components of one Shelly."""

    service_type = "_shelly._tcp"

    def __init__(self, devices: Sequence[Device], password: str | None = None, mac: str = "", **where: Any) -> None:
        super().__init__(devices, **where)
        self.password = password
        self.mac = mac or _digest(devices[0].id)[:12].upper()
        self.calls: list[tuple[str, Mapping[str, Any]]] = []
        self.components: dict[Device, str] = {}
        counts: Counter[str] = Counter()
        for device in devices:
            kind = _KINDS[type(device)]
            self.components[device] = f"{kind}:{counts[kind]}"
            counts[kind] += 1
        self._sources = dict.fromkeys(devices, "init")
        self._asked: dict[Device, tuple[float, Mapping[str, Any]]] = {}
        self._pushed = {device: self._status(device) for device in devices}
        self._booted_at = self.house.now
        self._had_power = True

    @property
    def id(self) -> str:
        return f"shellyplus1pm-{self.mac.lower()}"

    def reported(self, device: Device, values: Mapping[str, Value]) -> None:
        if device not in self.components:
            return
        if values.get(AVAILABLE) is False and device is self.devices[0]:
            self._had_power = device.powered
            self.hang_up()
        elif AVAILABLE in values and not self._had_power:
            self._booted_at, self._had_power, self._sources = self.house.now, True, dict.fromkeys(self.devices, "init")
            self._asked.clear()
            self._pushed = {device: self._status(device) for device in self.devices}
        elif AVAILABLE not in values:
            self._push(device)

    def happened(self, device: Device, values: Mapping[str, Value]) -> None:
        if component := self.components.get(device):
            self.notify_event(component, _PUSHES[str(values["action"])])

    def notify_event(self, component: str, event: str) -> None:
        self.notify("NotifyEvent", {"events": [{"component": component, "event": event, "ts": self.wall}]})

    def notify(self, method: str, said: Mapping[str, Any]) -> None:
        for peer in self.peers:
            for source in peer.topics:
                peer.send({"src": self.id, "dst": source, "method": method, "params": {"ts": self.wall, **said}})

    def _push(self, device: Device) -> None:
        before = self._pushed[device]
        status = self._status(device)
        if any(status.get(key) != before.get(key) for key in ("output", "brightness")):
            at, asked = self._asked.get(device, (0, {}))
            timed_out = self.house.now >= at + asked.get("off_after", float("inf"))
            self._sources[device] = "WS_in" if asked and self.house.now < at + 1 else "timer" if timed_out else "button"
        status = self._pushed[device] = self._status(device)
        if changes := {key: value for key, value in status.items() if value != before.get(key)}:
            self.notify("NotifyStatus", {self.components[device]: {"id": status["id"], **changes}})

    def _status(self, device: Device) -> dict[str, Any]:
        state = device.state()
        status: dict[str, Any] = {"id": int(self.components[device].partition(":")[2])}
        if isinstance(device, Relay | Lamp):
            status |= {"source": self._sources[device], "output": device.on, "temperature": {"tC": 41.5, "tF": 106.7}}
            status |= {"brightness": round(device.brightness)} if isinstance(device, Lamp) else {}
            at, asked = self._asked.get(device, (0, {}))
            if device.on and "off_after" in asked:
                status |= {"timer_started_at": self._epoch + at, "timer_duration": asked["off_after"]}
        elif isinstance(device, Cover):
            where = {0: "closed", 100: "open"}.get(round(device.position), "stopped")
            status |= {"source": self._sources[device], "state": where, "pos_control": True}
            if device.activity in ("opening", "closing"):
                status["state"] = device.activity
            status["errors"] = ["obstruction"] if device.activity == JAMMED else None
            status["current_pos"] = round(device.position)
        elif isinstance(device, Button | Contact):
            status["state"] = state.get("open")
        else:
            status |= (
                {"act_power": state["power"], "voltage": 230.0} if "power" in state else {"tC": state["temperature"]}
            )
        return status | ({"apower": round(device.watts, 1), "voltage": 230.0} if device.meter else {})

    def _info(self) -> dict[str, Any]:
        return {
            "name": self.devices[0].name.replace("_", " ").capitalize(),
            "id": self.id,
            "mac": self.mac,
            "model": "SNSW-001P16EU",
            "gen": 2,
            "fw_id": "20250924-062730/1.7.1-gd336f31",
            "ver": "1.7.1",
            "app": "Plus1PM",
            "auth_en": self.password is not None,
            "auth_domain": None if self.password is None else self.id,
        }

    def _identity(self) -> tuple[str, Mapping[str, str]]:
        return self.id, {"gen": "2", "app": "Plus1PM", "ver": "1.7.1"}

    def _is_up(self) -> bool:
        return self.devices[0].reachable

    def _routes(self) -> list[web.RouteDef]:
        async def info(request: web.Request) -> web.Response:
            return web.json_response(self._info())

        return [web.get("/shelly", info), web.get("/rpc", self._socket)]

    async def _socket(self, request: web.Request) -> web.StreamResponse:
        async with self._accepted(request) as peer:
            async for message in peer.socket:
                if message.type is WSMsgType.TEXT:
                    self._answer(peer, json.loads(message.data))
        return peer.socket

    def _answer(self, peer: Peer, request: Mapping[str, Any]) -> None:
        method = request["method"].lower()
        reply = {"id": request["id"], "src": self.id, "dst": request["src"]}
        try:
            if method != "shelly.getdeviceinfo":
                self._admit(request.get("auth"))
                peer.topics.add(request["src"])
            self.calls.append((request["method"], request.get("params") or {}))
            peer.send(reply | {"result": self._call(method, request.get("params") or {})})
        except _Fault as fault:
            peer.send(reply | {"error": {"code": fault.args[0], "message": fault.args[1]}})

    def _admit(self, auth: Mapping[str, Any] | None) -> None:
        if self.password is None:
            return
        nonce = int(self.wall // NONCE_SECONDS)
        stale = False
        if auth:
            self.secrets_heard += 1
            ha1 = _digest(f"admin:{self.id}:{self.password}")
            ha2 = _digest("dummy_method:dummy_uri")
            right = auth["response"] == _digest(
                f"{ha1}:{auth['nonce']}:{auth.get('nc', 1)}:{auth['cnonce']}:auth:{ha2}"
            )
            if right and auth["nonce"] == nonce:
                return
            stale = right
        challenge = {"auth_type": "digest", "nonce": nonce, "nc": 1, "realm": self.id, "algorithm": "SHA-256"}
        raise _Fault(401, json.dumps(challenge | ({"stale": True} if stale else {})))

    def _call(self, method: str, parameters: Mapping[str, Any]) -> object:
        kind, _, verb = method.partition(".")
        if kind == "shelly":
            return self._about(verb)
        device = next(
            (device for device, key in self.components.items() if key == f"{kind}:{parameters.get('id')}"), None
        )
        if device is None:
            raise _Fault(-105, f"Argument 'id', value {parameters.get('id')} not found!")
        if verb == "getstatus":
            return self._status(device)
        if not isinstance(device, Actuator) or verb not in (
            ("gotoposition", *_COVER_CALLS) if kind == "cover" else ("set",)
        ):
            raise _Fault(404, f"No handler for {method}")
        names = {"on": "on", "brightness": "brightness", "toggle_after": "off_after", "pos": "position"}
        command = _COVER_CALLS.get(verb) or {ours: parameters[key] for key, ours in names.items() if key in parameters}
        was_on = device.state().get("on")
        self._asked[device] = self.house.now, command
        device.command(command)
        return {"was_on": was_on} if kind == "switch" else None

    def _about(self, verb: str) -> object:
        if verb == "getdeviceinfo":
            return self._info()
        if verb == "getstatus":
            system = {"mac": self.mac, "uptime": round(self.house.now - self._booted_at), "restart_required": False}
            return {key: self._status(device) for device, key in self.components.items()} | {"sys": system}
        if verb == "getconfig":
            configs = {
                key: {"id": self._status(device)["id"], "name": device.name if len(self.devices) > 1 else None}
                | ({"type": "button" if isinstance(device, Button) else "switch"} if key.startswith("input") else {})
                for device, key in self.components.items()
            }
            return configs | {"sys": {"device": {"name": self._info()["name"], "mac": self.mac}}}
        if verb == "getcomponents":
            return {"components": [], "cfg_rev": 1, "offset": 0, "total": 0}
        raise _Fault(404, f"No handler for Shelly.{verb}")
