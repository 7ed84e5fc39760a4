"""What a hub makes of plugins of each contract, and of one that drifts from its manifest."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace

import pytest

from engine_sdk import ContractError, Plugin, PluginManifestV2, load_static_manifest, validate_manifest
from hub.errors import Refusal
from hub.plugins.catalog import InstalledPlugin
from integrations.simulator.appliances import Lamp
from integrations.warehouse import load_plugin
from tests.support.home import installed

pytestmark = pytest.mark.virtual

STOCK = '[stock]\nmaintain = "reserve.count >= 8"\nusing = ["reserve"]'
OLD = """
[plugin]
id = "engine.reference-world"
version = "1"
engine_api = ">=1"
contract_version = "engine.plugin/{contract}"

[declarations]
world_providers = ["warehouse.provider"]
controllers = ["warehouse.controller"]
executors = ["warehouse.executor"]
effect_oracles = ["warehouse.oracle"]

[[capability_families]]
id = "warehouse.transfer-bin/v1"
family = "warehouse.transfer-bin"
control_layer = "semantic"
invocation_mode = "task"
risk_class = "low"
effect_measurements = ["count"]
effect_schema.properties.count = {{ type = "number" }}
"""


async def start_old(home, contract):
    """The warehouse as it would have been written then, with none of the later roles."""
    (home.directory / "engine-plugin.toml").write_text(OLD.format(contract=contract))
    manifest, new = load_static_manifest(home.directory), load_plugin()
    later = ("vocabularies", "autonomy_strategies", "goal_template_compilers")
    kept = {name: each for name, each in vars(new).items() if name not in later}
    plugin = SimpleNamespace(**kept | {"manifest": manifest}, start=new.start, stop=new.stop)
    home.catalog["warehouse"] = InstalledPlugin("warehouse", lambda: plugin, manifest)
    await home.start(settings="[warehouse]")


async def reserve(home):
    entities = (await home.ask("world.observe"))["entities"]
    return next(each for each in entities if each["name"] == "reserve")["observations"]["count"]["value"]


async def test_a_v2_plugin_keeps_goals_and_has_no_templates(home):
    await start_old(home, "v2")
    await home.activate(STOCK)
    await asyncio.sleep(5)
    assert (await reserve(home), await home.status("stock")) == (8, "monitoring")
    assert "warehouse" not in [each["plugin"] for each in (await home.ask("templates.list"))["templates"]]


async def test_a_v1_plugin_is_refused_with_the_step_to_v3_and_is_observed_after_that_step(home):
    file = home.directory / "engine-plugin.toml"
    file.write_text(OLD.format(contract="v1") + '[[affordances]]\nid = "move"')
    with pytest.raises(ContractError, match=r'set contract_version = "engine.plugin/v3", add an empty \[autonomy\]'):
        load_static_manifest(file)

    file.write_text(OLD.format(contract="v3").partition("controllers =")[0] + "[autonomy]")
    manifest, new = load_static_manifest(file), load_plugin()
    plugin = Plugin(manifest, providers=new.providers)
    plugin.start, plugin.stop = new.start, new.stop
    home.catalog["warehouse"] = InstalledPlugin("warehouse", lambda: plugin, manifest)
    await home.start(settings="[warehouse]")
    with pytest.raises(Refusal, match="reserve is read-only"):
        await home.activate(STOCK)
    assert await reserve(home) == 3


def test_a_v2_manifest_can_be_built_under_its_own_name():
    identity = {"id": "a.b", "version": "1", "engine_api": ">=2", "contract_version": "engine.plugin/v2"}
    validate_manifest(PluginManifestV2(**identity, specialists=("a.specialist",)))
    with pytest.raises(ContractError, match=r"goal_template_compilers needs engine\.plugin/v3"):
        validate_manifest(PluginManifestV2(**identity, goal_template_compilers=("a.templates",)))


def riskier(plugin):
    [family] = plugin.manifest.capability_families
    plugin.manifest = replace(plugin.manifest, capability_families=(replace(family, limits={}),))


@pytest.mark.parametrize(
    ("drift", "why"),
    [
        (riskier, "it differs from its engine-plugin.toml in capability_families"),
        (lambda plugin: plugin.oracles.clear(), "effect_oracles: the manifest declares ['warehouse.oracle']"),
        (lambda plugin: 1 / 0, "division by zero"),
    ],
)
async def test_a_plugin_that_drifts_is_refused_by_name_and_the_hub_runs_on(home, drift, why):
    def load():
        drift(plugin := load_plugin())
        return plugin

    home.catalog["warehouse"] = replace(installed()["warehouse"], load=load)
    Lamp(home.house.room("hall"), "lamp")
    await home.start('[lit]\nmaintain = "lamp.on"', "[warehouse]")
    await asyncio.sleep(5)
    assert await home.status("lit") == "monitoring"
    shown = await home.ask("plugins.inspect", name="warehouse")
    assert shown["state"] == "refused" and why in shown["problem"]
    assert f"The plugin warehouse is not running: {why}" in (await home.journal("note"))[0]["body"]["text"]
