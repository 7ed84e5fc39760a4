"""A plugin with a process of its own: a heater and a door. Its operation `barn.do` makes it misbehave.

The heater is the file `heater` in the hub's directory, so it outlives the process.
"""

import asyncio
import itertools
import os
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from engine_sdk import (
    ContractError,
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
from engine_sdk.flows import START, Button, Field, Item, NotFound, Offer, Result, Step
from engine_sdk.properties import BOOLEAN

HEATER = EntityV1("barn:heater", "barn", "switch", "heater", {"on": BOOLEAN}, ("home.switch",))
DOOR = EntityV1("barn:door", "barn", "binary_sensor", "door", {"open": BOOLEAN})


class Provider(Mirror):
    def describe(self, entity_id):
        return {"served_by": os.getpid()}


class Controller(DirectController):
    def concretize(self, proposal, snapshot, capability):
        return super().concretize(proposal, snapshot, capability)


@dataclass
class Executor(ImmediateExecutor):
    barn: "Barn"
    id: str = "barn.executor"
    plugin_id: str = "test.barn"

    async def dispatch(self, request, authorization):
        on = request.parameters["on"]
        with (self.barn.directory / "heater").open("a") as file:
            print("on" if on else "off", file=file)
        if self.barn.dies_in_dispatch:
            os._exit(4)
        self.barn.report(HEATER, "on", on)
        return ExecutionReceiptV2(request.id, authorization.id, ExecutionStateV2.SUCCEEDED)


class Barn(Plugin):
    def __init__(self):
        self.mirror, self.dies_in_dispatch = Provider("barn", "test.barn", "barn"), False
        controller = Controller("barn.controller", "test.barn", ("home.switch",))
        super().__init__(load_static_manifest(Path(__file__).parent), [self.mirror], [controller], [Executor(self)])

    def check_settings(self, settings, hub_dir):
        if settings.get("animal") == "dragon":
            raise ContractError("no dragons")

    async def start(self, context):
        self.check_settings(context.settings, context.hub_dir)
        self.context, self.directory = context, context.hub_dir
        with (self.directory / "starts").open("a") as file:
            print(os.getpid(), file=file)
        if (self.directory / "broken").exists():
            os._exit(3)
        heater = self.directory / "heater"
        self.mirror.put(HEATER)
        self.mirror.put(DOOR)
        self.report(HEATER, "on", heater.exists() and heater.read_text().endswith("on\n"))

    async def stop(self):
        (self.directory / "stopped").touch()

    def report(self, entity, name, value):
        self.mirror.report(ObservationV1(entity.id, name, value, self.context.clock.now()))

    async def run_flow(self, request):
        if request.step == START:
            return Step(fields=(Field("name", "Name", required=True),), buttons=(Button("save", "Save"),))
        return Step(items=(Item(f"Hello, {request.values['name']}."),))

    async def offers(self, situation):
        return [Offer("barn.name", "The goat has no name.")]

    async def copy_data(self, folder):
        Path(folder, "ledger").write_text("whole")

    async def run_operation(self, request):
        action = getattr(self, f"do_{request.arguments['what']}", None)
        if action is None:
            raise NotFound("the barn cannot do that")
        return Result(data={"answer": action()})

    def do_open(self):
        self.report(DOOR, "open", True)

    def do_close(self):
        self.report(DOOR, "open", False)

    def do_look(self):
        clock, hub = self.context.clock, self.context.hub
        return {"now": clock.now(), "wall": clock.wall(), "goals": list(hub.goals()), "modules": list(sys.modules)}

    def do_die_in_dispatch(self):
        self.dies_in_dispatch = True

    def do_start_a_helper(self):
        return subprocess.Popen(["sleep", "600"]).pid

    def do_flood_notes(self):
        for number in range(5000):
            self.context.note(f"note {number}")

    def do_flood_readings(self):
        async def chatter():
            for is_open in itertools.cycle((True, False)):
                self.report(DOOR, "open", is_open)
                await asyncio.sleep(0)

        self.chatter = asyncio.create_task(chatter())

    def do_answer_too_much(self):
        return "x" * 9 * 2**20

    def do_answer_an_object(self):
        return object()

    def do_write_rubbish(self):
        socket.socket(fileno=os.dup(int(sys.argv[2]))).send(b"\0\0\0\3abc")

    def do_announce_too_much(self):
        socket.socket(fileno=os.dup(int(sys.argv[2]))).send(b"\xff\xff\xff\xff")
