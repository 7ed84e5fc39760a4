"""A Matter Server's side of its WebSocket API. Node 1 is a lamp of the house, and a test may give further nodes."""

import asyncio
import json

from aiohttp import web

from engine_sdk import AVAILABLE
from integrations.simulator.served import SimulatedServer
from tests.support.home import installed

CODE = "34970112332"


def endpoint(id, device_type, attributes=(), parts=()):
    """Its attributes as the server lists them. They are given as `cluster/attribute`."""
    own = {"29/0": [{"0": device_type, "1": 1}], "29/3": list(parts), **dict(attributes)}
    return {f"{id}/{path}": value for path, value in own.items()}


def node(name, *endpoints):
    attributes = {path: value for each in endpoints for path, value in each.items()}
    ids = sorted({int(path.partition("/")[0]) for path in attributes})
    return endpoint(0, 0x16, {"40/1": "Test", "40/3": "Thing", "40/5": name, "51/1": 1}, ids) | attributes


class Failure(Exception):
    """An error code, and its details."""


class MatterServer(SimulatedServer):
    """Like the real one, it passes on only changes. `orders` keeps the commands and writes that it was sent."""

    service_type = ""

    def __init__(self, lamp, **where):
        super().__init__([lamp], **where)
        self.lamp, self.orders, self.reads = lamp, [], []
        self.about = {"compressed_fabric_id": 0xFAB, "schema_version": 11, "min_supported_schema_version": 9}
        self.nodes = {1: node(lamp.name, endpoint(1, 0x101, self._light()))}
        self.away = set()
        self.answers_reads = True
        self.joining = {}
        """By pairing code, a node that waits to be added."""
        self.on_order = lambda order: None
        """What a further node does. It may be a coroutine, and may raise `Failure`."""

    def tell(self, event, data):
        for peer in self.peers:
            if peer.topics:
                peer.send({"event": event, "data": data})

    def change(self, id, attributes):
        for path, value in attributes.items():
            if self.nodes[id].get(path, ...) != value:
                self.nodes[id][path] = value
                self.tell("attribute_updated", [id, path, value])

    def set_available(self, id, available):
        self.away = self.away - {id} if available else self.away | {id}
        self.tell("node_updated", self._listed(id))

    def press(self, id, endpoint_id, event_id, **data):
        self.tell(
            "node_event",
            {"node_id": id, "endpoint_id": endpoint_id, "cluster_id": 59, "event_id": event_id, "data": data},
        )

    def reported(self, device, values):
        if device is self.lamp and 1 in self.nodes:
            if device.reachable:
                self.change(1, {f"1/{path}": value for path, value in self._light().items()})
            if AVAILABLE in values:
                self.set_available(1, values[AVAILABLE])

    def _light(self):
        return {"6/0": self.lamp.on, "8/0": round(self.lamp.brightness * 2.54)}

    def _listed(self, id):
        return {"node_id": id, "available": id not in self.away, "attributes": self.nodes[id]}

    def _routes(self):
        return [web.get("/ws", self._converse)]

    async def _converse(self, request):
        async with self._accepted(request) as peer:
            peer.send(self.about)
            answers = set()
            try:
                async for message in peer.socket:
                    answers.add(asyncio.create_task(self._answer(peer, json.loads(message.data))))
            finally:
                for each in answers:
                    each.cancel()
        return peer.socket

    async def _answer(self, peer, message):
        assert isinstance(message["message_id"], str)
        peer.topics.add("all")
        try:
            reply = {"result": await self._result(message["command"], message["args"])}
        except Failure as failure:
            reply = dict(zip(("error_code", "details"), failure.args, strict=True))
        peer.send({"message_id": message["message_id"], **reply})

    async def _result(self, command, args):
        id = args.get("node_id")
        if command == "start_listening":
            return [self._listed(each) for each in self.nodes]
        if command == "commission_with_code":
            return await self._commission(args["code"])
        if command == "remove_node":
            del self.nodes[id]
            self.tell("node_removed", id)
            return await asyncio.sleep(45 if id in self.away else 0)
        if id in self.away:
            raise Failure(3, f"Node {id} is not (yet) available.")
        if command == "read_attribute":
            self.reads.append(args)
            if not self.answers_reads:
                raise Failure(0, "CHIP Error 0x00000032: Timeout")
            return {path: self.nodes[id][path] for path in args["attribute_path"]}
        self.orders.append(args)
        if id == 1:
            level = {"brightness": args["payload"]["level"] / 2.54} if "level" in args["payload"] else {}
            self.lamp.command({"on": args["command_name"] != "Off", **level})
            return None
        result = self.on_order(args)
        return await result if asyncio.iscoroutine(result) else result

    async def _commission(self, code):
        await asyncio.sleep(40)
        if code not in self.joining:
            raise Failure(1, "Commission with code failed for node 9.")
        id = max(self.nodes, default=1) + 1
        self.nodes[id] = self.joining.pop(code)
        self.tell("node_added", self._listed(id))
        return self._listed(id)


async def serve_matter(lan, lamp, configured=True):
    lan.catalog["matter"] = installed()["matter"]
    server = await lan.serve(MatterServer(lamp))
    lan.tables += f'[matter]\naddress = "{server.address}"\n' if configured else ""
    return server
