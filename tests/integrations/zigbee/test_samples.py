"""Real devices' descriptions, played through the simulated stick. Which frames a click sends is model-labelled."""

import asyncio

import pytest

from engine_sdk import Role
from integrations.simulator.zigbee_node import COVER, LEVEL, ON_OFF
from tests.support.zigbee import SAMPLES, device, id_of, node_of, samples, until

pytestmark = [pytest.mark.peers, pytest.mark.skipif(not SAMPLES.exists(), reason="the samples are not here")]

MULTISTATE, ANALOG, IAS_ZONE, PHILIPS, TERNCY = 0x0012, 0x000C, 0x0500, 0xFC00, 0xFCCC
DETECTORS = {"lumi.motion.ac01", "lumi.vibration.aq1"}  # they tell of events, and have no key


def command(cluster, number, payload=b"", endpoint=1, maker=None):
    return lambda node: node.press(endpoint, cluster, number, payload, maker)


def reports(cluster, attribute, *values, endpoint=1):
    return lambda node: [node.change(endpoint, cluster, {attribute: value}) for value in values]


def hue(node):
    endpoint = next(number for number, each in node.endpoints.items() if PHILIPS in each.servers)
    for phase in 0, 2:  # the first key goes down, and up
        node.press(endpoint, PHILIPS, 0, bytes([1, 0, 0, 0x30, phase, 0x21, 1, 0]), maker=0x100B)


ON, TOGGLE, SINGLE = command(ON_OFF, 1), command(ON_OFF, 2), reports(MULTISTATE, 0x55, 1)
CLICKS = {
    **dict.fromkeys(("TLSR82xx", "RODRET Dimmer", "TRADFRI on/off switch", "ZBT-DIMSwitch-D0001"), ON),
    **dict.fromkeys(("ZBT-CCTSwitch-D0001", "Switch 4x-LIGHTIFY"), ON),
    **dict.fromkeys(("SNZB-01P", "WB01", "TRADFRI remote control"), TOGGLE),
    **dict.fromkeys(("ROM001", "RWL020", "RWL022", "RDM001", "RDM002"), hue),
    **dict.fromkeys(("lumi.remote.b286opcn01", "lumi.remote.b486opcn01", "lumi.remote.b686opcn01"), SINGLE),
    **dict.fromkeys(("lumi.sensor_switch.aq3", "3RSB22BZ"), SINGLE),
    **dict.fromkeys(("lumi.sensor_switch", "lumi.sensor_switch.aq2"), reports(ON_OFF, 0, False, True)),
    "lumi.sensor_86sw2": reports(ON_OFF, 0, True),
    "lumi.remote.cagl02": reports(ANALOG, 0x55, 40.0, endpoint=3),
    "TRADFRI open/close remote": command(COVER, 0),
    "TRADFRI wireless dimmer": command(LEVEL, 5, bytes([0, 195])),
    "LZL4BWHL01 Remote": command(LEVEL, 4, bytes([254, 4, 0])),
    "Z3-1BRL": command(LEVEL, 4, bytes([255, 7, 0])),
    "3AFE280100510001": lambda node: node.send(1, ON_OFF, bytes.fromhex("18010a00001080")),  # a boolean of 0x80
    "button": command(IAS_ZONE, 0, bytes([1, 0, 0, 0, 0, 0])),
    "TS004F": command(ON_OFF, 0xFD, b"\x00"),
    "TERNCY-SD01": command(TERNCY, 0, bytes([7, 1]), maker=0x1228),
}


def expected_ids(sample, node):
    entities = sample["zha_lib_entities"].items()
    own = ((kind, each["info_object"]["unique_id"].partition("-")[2]) for kind, found in entities for each in found)
    return {f"{id_of(node)}#{kind}-{id}" for kind, id in own}


async def test_all_join_with_their_entities_and_keep_them_and_each_remote_works_with_two_lines(home):
    await home.start_with(await home.plug_in())
    nodes = {node_of(sample): sample for sample in samples()}
    for first in range(0, len(nodes), 10):
        await home.pair(**{f"device{first + n}": node for n, node in enumerate(list(nodes)[first : first + 10])})
    assert len(nodes) == len((await home.runs())["devices"]) == 179

    expected = {id for node, sample in nodes.items() for id in expected_ids(sample, node)}
    assert len(expected & home.hub.layout.entities.keys()) >= 0.99 * len(expected)
    for node in nodes:
        main = [part for part in home.parts(node) if part.role is Role.MAIN]
        assert not any("signal_strength" in part.properties or part.entity_type == "select" for part in main)
        assert len({part.origin for part in main if "power" in part.properties}) == sum(
            "power" in part.properties for part in main
        )
        if any({"motion", "occupancy", "moisture"} & part.properties.keys() for part in main):
            assert not any("opening" in part.properties for part in main), node.model

    described = {id: each for id, each in home.hub.layout.entities.items() if id.startswith("zigbee:")}
    await home.restart(down_for=0.1)
    await home.runs()
    kept = described.keys() & expected  # zha drops a few others once it knows that they have no value
    await until(lambda: kept <= home.hub.layout.entities.keys())
    assert [id for id in kept if home.hub.layout.entities[id] != described[id]] == []

    remotes = [node for node in nodes if f"{id_of(node)}#action" in described and node.model not in DETECTORS]
    assert {node.model for node in remotes} == CLICKS.keys()
    lamps = [
        device(n + 1, 0x0101, [ON_OFF, LEVEL], {(1, ON_OFF, 0): False, (1, LEVEL, 0): 9}) for n in range(len(remotes))
    ]
    await home.pair(**{f"lamp{n}": lamp for n, lamp in enumerate(lamps)})
    names = map(home.hub.layout.names.of, map(id_of, remotes))
    await home.activate("".join(f'[by{n}]\nremote = "{name}"\ncontrols = "lamp{n}"\n' for n, name in enumerate(names)))
    for remote in remotes:
        CLICKS[remote.model](remote)

    def dark():
        return [remote.model for remote, lamp in zip(remotes, lamps, strict=True) if not lamp.attributes[1, ON_OFF, 0]]

    for _ in range(200):
        await asyncio.sleep(0.1 * bool(dark()))
    assert dark() == []
