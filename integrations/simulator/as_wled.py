"""A lamp of the house as a WLED controller with one segment. Its colour changes nothing in the room."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

from aiohttp import web

from engine_sdk import AVAILABLE, Value
from integrations.simulator.appliances import Lamp
from integrations.simulator.device import Device
from integrations.simulator.served import SimulatedServer

LEDS = 60


class WledServer(SimulatedServer):
    """Serves a simulated lamp as a WLED controller does."""

    service_type = "_wled._tcp"

    def __init__(self, lamp: Lamp, mac: str = "", **where: Any) -> None:
        super().__init__([lamp], **where)
        self.lamp = lamp
        self.mac = mac or hashlib.sha256(lamp.id.encode()).hexdigest()[:12]
        self.colour = [255, 160, 0]
        self.pushes = True
        self._booted_at = self.house.now - 3600
        self._had_power = True

    def reported(self, device: Device, values: Mapping[str, Value]) -> None:
        if device is not self.lamp:
            return
        if values.get(AVAILABLE) is False:
            self._had_power = device.powered
            self.hang_up()
        elif not self._had_power:
            self._booted_at = self.house.now
            self._had_power = True
        for peer in self.peers:
            peer.send(self._both())

    def _state(self) -> dict[str, Any]:
        span = {"id": 0, "start": 0, "stop": LEDS, "len": LEDS, "on": True, "bri": 255, "sel": True, "cct": 127}
        segment = span | {"col": [self.colour, [0, 0, 0], [0, 0, 0]], "fx": 0, "sx": 128, "ix": 128, "pal": 0}
        return {
            "on": self.lamp.on,
            "bri": max(round(self.lamp.brightness * 2.55), 1),
            "transition": 7,
            "ps": -1,
            "pl": -1,
            "nl": {"on": False, "dur": 60, "mode": 1, "tbri": 0, "rem": -1},
            "udpn": {"send": False, "recv": True, "sgrp": 1, "rgrp": 1},
            "lor": 0,
            "mainseg": 0,
            "seg": [segment],
        }

    def _info(self) -> dict[str, Any]:
        return {
            "ver": "0.15.0",
            "vid": 2412100,
            "name": self.lamp.name.replace("_", " ").capitalize(),
            "leds": {"count": LEDS, "pwr": 0, "fps": 0, "maxpwr": 850, "maxseg": 32, "lc": 1, "seglc": [1]},
            "ws": len(self.peers) if self.pushes else -1,
            "fxcount": 1,
            "palcount": 1,
            "fs": {"u": 12, "t": 983, "pmt": 0},
            "arch": "esp32",
            "uptime": round(self.house.now - self._booted_at),
            "brand": "WLED",
            "product": "FOSS",
            "mac": self.mac,
            "ip": self.host,
        }

    def _both(self) -> dict[str, Any]:
        return {"state": self._state(), "info": self._info()}

    def _identity(self) -> tuple[str, Mapping[str, str]]:
        return f"wled-{self.mac[-6:]}", {"mac": self.mac}

    def _is_up(self) -> bool:
        return self.lamp.reachable

    def _routes(self) -> list[web.RouteDef]:
        def get(path: str, answer: Callable[[], object]) -> web.RouteDef:
            async def handle(request: web.Request) -> web.Response:
                return web.json_response(answer())

            return web.get(path, handle)

        return [
            get("/json", lambda: self._both() | {"effects": ["Solid"], "palettes": ["Default"]}),
            get("/json/si", self._both),
            get("/json/state", self._state),
            get("/json/info", self._info),
            get("/presets.json", lambda: {"0": {}}),
            web.post("/json/state", self._set),
            web.get("/ws", self._socket),
        ]

    async def _set(self, request: web.Request) -> web.Response:
        asked = await request.json()
        level = {"brightness": asked["bri"] / 2.55} if asked.get("bri") else {}
        for segment in asked.get("seg", ()):
            self.colour = list(segment.get("col", [self.colour])[0])
        self.lamp.command({"on": asked.get("on", bool(asked.get("bri", self.lamp.on))), **level})
        return web.json_response(self._state() if asked.get("v") else {"success": True})

    async def _socket(self, request: web.Request) -> web.StreamResponse:
        if not self.pushes:
            return web.Response(status=404)
        async with self._accepted(request) as peer:
            peer.send(self._both())
            async for _ in peer.socket:
                peer.send(self._both())
        return peer.socket
