"""A kind of device that the hub has never heard of, brought by a manifest alone."""

import asyncio
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

import hub.web
from engine_sdk import EntityV1, Plugin, Role, load_static_manifest
from engine_sdk.properties import BOOLEAN, SIREN_SECONDS
from engine_sdk.roles import infer_roles
from hub.control.rights import THE_OWNER
from hub.errors import Refusal
from hub.web.house.rooms import room_of
from hub.web.pieces import as_viewer, whole
from integrations.home.kinds import KINDS, MANIFEST
from integrations.home.oracle import HomeOracle
from integrations.simulator import Lamp
from integrations.simulator.actuator import Switchable
from integrations.simulator.device import SimulatedPart
from tests.support.home import as_installed

PUMPS = """
[plugin]
id = "test.pumps"
version = "1"
engine_api = ">=3,<4"
contract_version = "engine.plugin/v3"
autostart = true

[declarations]
effect_oracles = ["pumps.oracle"]
specialists = ["pumps.specialist"]

[autonomy]

[[device_kinds]]
id = "pump"
icon = "drop"
order = 5

[[capability_families]]
id = "{family}/v1"
family = "{family}"
shared = true
control_layer = "semantic"
risk_class = "low"
idempotent = true
conflict_domain = "home.state"
effect_measurements = ["on"]
input_schema.properties.on = {{ type = "boolean" }}
"""


class NoAdvice:
    id, supported_families = "pumps.specialist", ()

    def advise(self, goal, snapshot, request):
        return None


@dataclass(eq=False, repr=False, kw_only=True)
class Pump(Switchable):
    family: str

    def _main_part(self):
        return SimulatedPart("", "pump", {"on": BOOLEAN}, self.family)


async def start_with_a_pump(home, family):
    (home.directory / "engine-plugin.toml").write_text(PUMPS.format(family=family))
    oracle = HomeOracle((family,), "pumps.oracle", "test.pumps")
    plugin = Plugin(load_static_manifest(home.directory), oracles=[oracle], specialists=[NoAdvice()])
    home.catalog["pumps"] = as_installed("pumps", lambda: plugin)
    shed = home.house.room("shed")
    Lamp(shed, "lamp")
    pump = Pump(shed, "well", family=family)
    await home.start()
    return pump


@pytest.mark.virtual
async def test_a_goal_moves_it_through_an_integration_that_implements_all_of_home(home):
    pump = await start_with_a_pump(home, "home.pump")
    await home.activate('[water]\nmaintain = "well.on"')
    await asyncio.sleep(10)
    assert (pump.on, await home.status("water")) == (True, "monitoring")

    page = await whole(home.hub, as_viewer(THE_OWNER), room_of("area:shed", 1, ()))
    assert re.findall(r'id="tile-(\w+)"', page) == ["well", "lamp"]
    assert "#drop" in page


@pytest.mark.virtual
async def test_all_of_home_is_no_other_family(home):
    pump = await start_with_a_pump(home, "homestead.pump")
    with pytest.raises(Refusal):
        await home.ask("devices.set", name="well", words=["on"])
    assert not pump.commands


def test_it_is_the_main_part_beside_a_setting():
    def part(name, kind):
        return EntityV1(name, "mqtt", kind, name, {"on": BOOLEAN}, (f"home.{kind}",), role=Role.AUTO)

    assert infer_roles([part("well", "pump"), part("dry run guard", "switch")]) == [Role.MAIN, Role.SETTING]


def test_each_kind_of_the_home_has_its_family_and_can_rest_if_it_is_regulated():
    rests = {spec.family: spec.rest for spec in MANIFEST.capability_families}
    assert KINDS.keys() <= rests.keys()
    for family in (family for family, kind in KINDS.items() if kind.regulated):
        assert list(rests[family].values()) in ([False], ["off"])
    assert KINDS["home.siren"].handling.runs_for == SIREN_SECONDS


def test_each_kind_of_the_home_has_an_icon_that_the_page_can_draw():
    drawn = re.findall(r' id="([^"]+)"', (Path(hub.web.__file__).parent / "static/icons.svg").read_text())
    assert [kind.id for kind in MANIFEST.device_kinds if kind.icon and kind.icon not in drawn] == []
