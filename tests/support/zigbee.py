"""A hub with real zha, zigpy and its radio libraries in their process, and a simulated stick."""

import asyncio
import gzip
import json
import struct
from pathlib import Path

import psutil

from hub.errors import Refusal
from integrations.simulator.as_conbee import ConBee
from integrations.simulator.zigbee_node import BASIC, COLOR, LEVEL, ON_OFF, Endpoint, Node
from tests.support.flows import answer
from tests.support.home import installed
from tests.support.lan import Lan

KEY = bytes.fromhex("5ec2e75ec2e7a1b2c3d4e5f60718293a")
SAMPLES = Path(__file__).parents[3] / "shared/zigbee/devices.jsonl.gz"
PATIENCE = 90  # seconds, for a process that starts on a busy machine


async def until(condition, seconds=PATIENCE):
    async with asyncio.timeout(seconds):
        while True:
            found = condition()
            if found := await found if asyncio.iscoroutine(found) else found:
                return found
            await asyncio.sleep(0.03)


class ZigbeeHome(Lan):
    def __init__(self, directory):
        super().__init__(directory)
        self.catalog["zigbee"] = installed()["zigbee"]

    async def plug_in(self, key=KEY, kind=ConBee, **options):
        stick = kind(**options)
        if key:
            stick.form(key)
        return await self.serve(stick)

    async def start_with(self, stick, settings='radio = "deconz"'):
        self.stick = stick
        self.tables += f'[zigbee]\nport = "{stick.address}"\n{settings}\n'
        await self.start()
        await self.runs()

    async def runs(self):
        async def is_running():
            try:
                return await self.ask("zigbee.list")
            except Refusal:
                return None

        return await until(is_running)

    async def flow(self, flow, *presses, **values):
        """Each press is a button, or a button and the answers. Returns the step at which the flow then rests."""
        return await self.go_on(await self.ask("flows.start", flow=flow, values=values), *presses)

    async def go_on(self, step, *presses):
        for press in presses:
            button, answers = (press, {}) if isinstance(press, str) else press
            step = await self.settled(await answer(self, step, button, **answers))
        return step

    async def settled(self, step):
        async with asyncio.timeout(PATIENCE):
            while step["status"] == "progress":
                await asyncio.sleep(0.1)
                step = await self.ask("flows.show", run=step["run"])
        return step

    async def has_problem(self, words):
        return await until(lambda: words in (self.problem("zigbee") or ""))

    async def pair(self, **nodes):
        """Each joins, and gets the name that it has here."""
        await self.ask("zigbee.permit")
        for node in nodes.values():
            self.stick.pair(node)
        for name, node in nodes.items():
            await until(lambda node=node: self.parts(node) and self.hub.world.available(self.parts(node)[0]))
            await self.ask("devices.assign", devices=[self.hub.layout.names.of(id_of(node))], name=name)

    def parts(self, node):
        return [each for each in self.hub.layout.entities.values() if each.id.startswith(id_of(node))]

    @property
    def process(self):
        return next(each for each in psutil.Process().children() if "zigbee" in each.cmdline()[:5])

    @property
    def files(self):
        return next(self.directory.rglob("devices.db")).parent


def lamp(ieee, **options):
    """It dims, and has white tones and colours."""
    colour = {0x400A: 0x1F, 0x400B: 153, 0x400C: 454, 3: 20_000, 4: 20_000, 7: 370, 8: 2}
    attributes = {(1, ON_OFF, 0): False, (1, LEVEL, 0): 100} | {(1, COLOR, id): it for id, it in colour.items()}
    return device(ieee, 0x010D, [ON_OFF, LEVEL, COLOR], attributes, **options)


def device(ieee, device_type, clusters, attributes, maker="Acme", model="Thing", **options):
    endpoints = {1: Endpoint(device_type, [BASIC, *clusters])}
    return Node(ieee=ieee, manufacturer=maker, model=model, endpoints=endpoints, attributes=attributes, **options)


def id_of(node):
    return f"zigbee:{node.ieee:016x}"


def address_of(node):
    return node.ieee.to_bytes(8, "big").hex(":")


def samples():
    with gzip.open(SAMPLES) as lines:
        return [json.loads(line) for line in lines]


def node_of(sample):
    """A device as it was before any quirk, with the values that zha had of it."""
    signature, said = sample["signature"], sample["signature"]["node_descriptor"]
    described = (sample.get("original_signature") or {}).get("endpoints") or signature["endpoints"]
    endpoints = {
        int(number): Endpoint(
            _number(each.get("device_type", 0)),
            [_number(id) for id in each.get("input_clusters", ())],
            [_number(id) for id in each.get("output_clusters", ())],
            _number(each.get("profile_id", 0x0104)),
        )
        for number, each in described.items()
    }
    sizes = ("maximum_buffer_size", "maximum_incoming_transfer_size", "server_mask", "maximum_outgoing_transfer_size")
    descriptor = struct.pack(
        "<BBBHBHHHB",
        said["logical_type"],
        said["frequency_band"] << 3,
        said["mac_capability_flags"],
        said["manufacturer_code"],
        *(said[name] for name in sizes),
        0,
    )
    node = Node(
        ieee=int(sample["ieee"].replace(":", ""), 16),
        manufacturer=signature["manufacturer"],
        model=signature["model"],
        endpoints=endpoints,
        descriptor=descriptor,
        lacks=set(),
    )
    for number, endpoint in sample["cluster_details"].items():
        for cluster, details in endpoint["in_clusters"].items():
            unsupported = [each for each in details["unsupported_attributes"] if str(each)[0].isdigit()]
            for attribute, held in details["attributes"].items():
                key = int(number), _number(cluster), _number(attribute)
                if held["value"] is not None and not (key[1] == BASIC and key[2] in (4, 5)):
                    node.attributes[key] = held["value"]
            node.lacks |= {(int(number), _number(cluster), _number(each)) for each in unsupported}
    return node


def _number(written):
    return int(written or "0", 16) if isinstance(written, str) else written
