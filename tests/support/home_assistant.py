"""Enough of Home Assistant's WebSocket API for quick tests. tests/peers/lan.py runs against the real one."""

import json
from datetime import UTC, datetime

from aiohttp import web

from integrations.simulator import Lamp
from integrations.simulator.served import SimulatedServer


class HomeAssistantServer(SimulatedServer):
    """Lamps and sensors of the house, and any state that a test puts in with `write`."""

    service_type = "_home-assistant._tcp"

    def __init__(self, devices, token, uuid="0123abcd" * 4, **where):
        super().__init__(devices, **where)
        self.token, self.uuid, self.degrees = token, uuid, "°C"
        self.states, self.calls, self.registry = {}, [], []
        self.refuses = None
        self._entities = {}
        for device in devices:
            part = device.parts[0]
            entity_id = self._entities[device] = f"{part.entity_type}.{device.id}"
            self.registry.append({"id": f"id-{device.id}", "entity_id": entity_id, "device_id": device.id})
            self.reported(device, device.retained)

    def keep_time_with(self, offset):
        self._epoch = offset
        for state in self.states.values():
            state["last_reported"] = self._stamp()

    def reported(self, device, values):
        if device not in self._entities:
            return
        name, spec = next(iter(device.parts[0].properties.items()))
        value = device.retained[name]
        state = ("off", "on")[value] if isinstance(value, bool) else str(value)
        if isinstance(device, Lamp):
            level = round(device.retained["brightness"] * 2.55) if value else None
            attributes = {"supported_color_modes": ["brightness"], "brightness": level}
        else:
            attributes = {"device_class": name, "unit_of_measurement": spec.unit}
        self.write(self._entities[device], state if device.reachable else "unavailable", **attributes)

    def write(self, entity_id, state, /, **attributes):
        """As in Home Assistant, a state that repeats gets a new date and makes no event."""
        old = self.states.get(entity_id)
        new = {"entity_id": entity_id, "state": state, "attributes": attributes, "last_reported": self._stamp()}
        self.states[entity_id] = new
        if not old or (old["state"], old["attributes"]) != (state, attributes):
            self.fire("state_changed", entity_id=entity_id, old_state=old, new_state=new)

    def fire(self, kind, **data):
        for peer in self.peers:
            for topic in (each for each in peer.topics if each[0] == kind):
                peer.send({"id": topic[1], "type": "event", "event": {"event_type": kind, "data": data}})

    def _stamp(self):
        return datetime.fromtimestamp(self.wall, UTC).isoformat()

    def _identity(self):
        return "Home", {"uuid": self.uuid, "location_name": "Home"}

    def _routes(self):
        return [web.get("/api/websocket", self._socket)]

    async def _socket(self, request):
        async with self._accepted(request) as peer:
            peer.send({"type": "auth_required", "ha_version": "2026.12.2"})
            admitted = False
            async for frame in peer.socket:
                message = json.loads(frame.data)
                if message["type"] == "auth":
                    self.secrets_heard += 1
                    admitted = message["access_token"] == self.token
                    peer.send({"type": "auth_ok" if admitted else "auth_invalid"})
                elif admitted and message["type"] == "call_service" and self.refuses:
                    peer.send({"id": message["id"], "success": False, "error": {"message": self.refuses}})
                elif admitted:
                    peer.send(
                        {"id": message["id"], "type": "result", "success": True, "result": self._do(peer, message)}
                    )
        return peer.socket

    def _do(self, peer, message):
        if message["type"] == "subscribe_events":
            return peer.topics.add((message["event_type"], message["id"]))
        if message["type"] == "call_service":
            entity_id, data = message["target"]["entity_id"], message["service_data"]
            self.calls.append((f"{message['domain']}.{message['service']}", entity_id, data))
            for device in (device for device, each in self._entities.items() if each == entity_id):
                level = {"brightness": data["brightness"] / 2.55} if "brightness" in data else {}
                device.command({"on": message["service"] == "turn_on", **level})
            return {"context": {"id": "01"}}
        return {
            "get_config": {"unit_system": {"temperature": self.degrees}},
            "get_states": list(self.states.values()),
            "config/area_registry/list": [{"area_id": name, "name": name.title()} for name in self.house.rooms if name],
            "config/device_registry/list": [{"id": it.id, "name": it.name, "area_id": it.area} for it in self.devices],
            "config/entity_registry/list": self.registry,
        }[message["type"]]
