"""For boundary.py: a hundred pairs of a key and a bell, behind one datagram socket."""

import asyncio
import socket
from pathlib import Path

from engine_sdk import (
    DirectController,
    EntityV1,
    ExecutionReceiptV2,
    ExecutionStateV2,
    ImmediateExecutor,
    Mirror,
    ObservationV1,
    Plugin,
    load_static_manifest,
)
from engine_sdk.properties import BOOLEAN

PAIRS = 100


class Bells(Plugin, ImmediateExecutor):
    id, plugin_id = "bell", "bench.bell"

    def __init__(self):
        self.mirror = Mirror(self.id, self.plugin_id, self.id)
        controller = DirectController(self.id, self.plugin_id, ("home.switch",))
        super().__init__(load_static_manifest(Path(__file__).parent), [self.mirror], [controller], [self])

    async def start(self, context):
        self.clock = context.clock
        for pair in range(PAIRS):
            self.mirror.put(EntityV1(f"key{pair}", self.id, "binary_sensor", f"key{pair}", {"value": BOOLEAN}))
            self.mirror.put(
                EntityV1(f"bell{pair}", self.id, "switch", f"bell{pair}", {"on": BOOLEAN}, ("home.switch",))
            )
            self.report(f"key{pair}", "value", False)
            self.report(f"bell{pair}", "on", False)
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(str(context.hub_dir / "plugin"))
        self.socket.connect(str(context.hub_dir / "house"))
        asyncio.get_running_loop().add_reader(self.socket, self.hear)

    def report(self, entity_id, name, value):
        self.mirror.report(ObservationV1(entity_id, name, value, self.clock.now()))

    def hear(self):
        pair, down = self.socket.recv(2)
        self.report(f"key{pair}", "value", bool(down))

    async def dispatch(self, request, authorization):
        self.socket.send(b"!")
        self.report(request.entity_id, "on", request.parameters["on"])
        return ExecutionReceiptV2(request.id, authorization.id, ExecutionStateV2.SUCCEEDED)
