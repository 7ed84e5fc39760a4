"""Adding a node by the set-up flow."""

import pytest

from hub.errors import Refusal
from hub.settings import load_settings
from integrations.simulator import Lamp
from tests.support.esphome import KEY, OTHER_KEY, EsphomeServer
from tests.support.home import installed

pytestmark = pytest.mark.virtual


async def answer(lan, form, **answers):
    return await lan.ask("flows.answer", flow="esphome.add", run=form["run"], turn=form["turn"], answers=answers)


async def test_an_announced_node_is_added_with_its_key_and_a_second_by_its_address(lan):
    lan.catalog["esphome"] = installed()["esphome"]
    locked = await lan.serve(EsphomeServer(Lamp(lan.house, "lamp")))
    plain = await lan.serve(EsphomeServer(Lamp(lan.house, "spot"), key=None, mac="a4cf12000002"))
    await lan.start()
    lan.announce(locked)

    asks_key = await answer(lan, await lan.ask("flows.start", flow="esphome.add"))
    for wrong in OTHER_KEY, "short":
        with pytest.raises(Refusal):
            await answer(lan, asks_key, key=wrong)
    assert "esphome" not in load_settings(lan.directory / "engine.toml").plugins
    done = await answer(lan, await answer(lan, asks_key, key=KEY), name="Reading lamp", room="Study")
    assert done["status"] == "done"
    assert await lan.set("reading_lamp", "on") == "reported"
    assert lan.hub.layout.devices[f"esphome:{locked.mac}"].area
    assert KEY not in (lan.directory / "engine.toml").read_text()

    form = await lan.ask("flows.start", flow="esphome.add")
    assert [field["name"] for field in form["fields"]] == ["address"]  # the one that it hears is added already
    with pytest.raises(Refusal):
        await answer(lan, form, address="no such thing")
    for _ in range(2):
        form = await lan.ask("flows.start", flow="esphome.add")
        await answer(lan, await answer(lan, form, address=f"http://{plain.address}/"))
    assert await lan.set("spot", "on") == "reported"
    assert list(load_settings(lan.directory / "engine.toml").plugins["esphome"]["devices"]) == ["lamp", "spot"]

    await lan.ask("discovery.forget", plugin="esphome", name="lamp")
    assert not list(lan.directory.glob("secrets/*"))
