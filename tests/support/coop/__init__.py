"""A plugin with flows and operations. A hen comes in once there is a file `hen` in the hub's directory."""

import asyncio
from pathlib import Path

from engine_sdk import ContractError, Device, EntityV1, Mirror, Plugin, load_static_manifest
from engine_sdk.flows import START, Button, Field, FieldKind, Item, NotFound, Placement, Progress, Result, Step
from engine_sdk.properties import BOOLEAN
from tests.support.coop import setup


class Coop(Plugin):
    def __init__(self):
        self.mirror, self.is_open, self.openings, self.fed = Mirror("coop.hens", "test.coop", "coop"), False, 0, []
        super().__init__(load_static_manifest(Path(__file__).parent), providers=[self.mirror])

    async def start(self, context):
        self.folder, self.data_dir = context.hub_dir, context.data_dir
        for door in context.settings.get("doors", {}).values():
            if (context.hub_dir / door["key_file"]).read_text().strip() == "wrong":
                raise ContractError("[coop] key_file does not open the door")

    async def run_flow(self, request):
        if request.flow == "coop.connect":
            return await setup.run_flow(request)
        if request.step == START:
            return Step(buttons=tuple(Button(it, it.title()) for it in ("search", "crash", "hang", "circle", "flood")))
        return await getattr(self, f"_{request.step}")(request)

    async def _search(self, request):
        self.is_open, self.openings = True, self.openings + 1
        return Step(next="wait")

    async def _wait(self, request):
        if (self.folder / "fox").exists():
            raise ContractError("a fox came")
        if not (self.folder / "hen").exists():
            return Step(progress=Progress("Call her.", on_cancel="close"), next="wait")
        device = Device("coop:1", "Hen 1")
        self.mirror.put(EntityV1("coop:1/nest", "coop", "binary_sensor", "", {"on": BOOLEAN}, device=device))
        fields = Field("name", "Name", required=True), Field("room", "Room", FieldKind.ROOM)
        return Step(fields=fields, buttons=(Button("name", "Save"),), state={"device": device.id})

    async def _name(self, request):
        placement = Placement(request.state["device"], **request.values)
        return Step(placements=(placement,), notice="She is in.", items=(Item(kind="row", entity="coop:1/nest"),))

    async def _close(self, request):
        self.is_open = False
        return Step()

    async def _crash(self, request):
        raise KeyError("straw")

    async def _hang(self, request):
        await asyncio.Event().wait()

    async def _circle(self, request):
        return Step(next="circle")

    async def _flood(self, request):
        return Step(items=(Item("x" * 2**20),))

    async def run_operation(self, request):
        if request.operation == "coop.list":
            hens = [{"entity": "coop:1/nest"}][: request.arguments.get("most")]
            return Result(data={"hens": hens}, items=(Item(f"{len(hens)} hens"),))
        if request.arguments["hen"] != "berta":
            raise NotFound("there is no such hen")
        self.fed.append(request.arguments.get("grams", 100))
        return Result(data={"grams": self.fed[-1]}, items=(Item(f"She got {self.fed[-1]} g."),))

    async def copy_data(self, folder):
        (Path(folder) / "eggs").mkdir()
        (Path(folder) / "eggs/count").write_text("whole")
        if (self.folder / "fox").exists():
            raise OSError("a fox came")
