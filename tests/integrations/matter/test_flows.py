"""Choosing a server, adding a device and removing one."""

import asyncio
import json

import pytest

from engine_sdk import ContractError
from hub.errors import Cause, Refusal
from hub.settings import load_settings
from integrations.matter.codes import pairing_code
from integrations.simulator import Lamp
from tests.support.matter import CODE, endpoint, node, serve_matter

pytestmark = pytest.mark.virtual

SENSOR = node("", endpoint(1, 0x302, {"1026/0": 2000}))


async def answer(lan, form, flow="matter.add", **answers):
    """Gives the next step that is no progress."""
    step = await lan.ask(
        "flows.answer", flow=flow, run=form["run"], turn=form["turn"], values=form["values"], answers=answers
    )
    while step.get("progress"):
        await asyncio.sleep(5)
        step = await lan.ask("flows.show", run=step["run"])
    return step


def fields(step):
    return [field["name"] for field in step["fields"]]


async def test_from_nothing_to_a_named_device_by_way_of_wrong_answers(lan):
    server = await serve_matter(lan, Lamp(lan.house, "lamp"), configured=False)
    other = await lan.wled(Lamp(lan.house, "strip"))
    await lan.start()
    form = await lan.ask("flows.start", flow="matter.add")
    for wrong in "no such thing", other.address:
        with pytest.raises(Refusal):
            await answer(lan, form, address=wrong)
    assert "matter" not in load_settings(lan.directory / "engine.toml").plugins

    form = await answer(lan, form, address=f"ws://{server.address}/ws")
    await lan.shows("lamp.on", False)
    with pytest.raises(Refusal):
        await answer(lan, form, code="3497-011-2333")
    form = await answer(lan, form, code=CODE)  # nothing answers to it yet
    assert fields(form) == ["code"] and form["items"][0]["tone"] == "bad"

    server.joining[CODE] = SENSOR
    done = await answer(lan, await answer(lan, form, code="3497 011 2332"), name="Cellar air", room="Cellar")
    assert done["status"] == "done" and await lan.value("cellar_air.temperature") == 20
    assert [item["device"] for item in done["items"]] == ["cellar_air"]
    assert CODE not in json.dumps(await lan.journal(), default=str) + (lan.directory / "engine.toml").read_text()


async def test_a_server_that_goes_away_while_it_adds_gives_the_form_back(lan, server):
    await lan.start()
    asyncio.get_running_loop().call_later(10, server.hang_up)
    form = await answer(lan, await lan.ask("flows.start", flow="matter.add"), code=CODE)
    assert fields(form) == ["code"]
    server.joining[CODE] = SENSOR
    assert fields(await answer(lan, form, code=CODE)) == ["name", "room"]


async def test_a_server_that_lost_its_data_can_be_chosen_anew(lan, server):
    await lan.start()
    await asyncio.sleep(30)  # until the lamp's name is saved
    server.about = server.about | {"compressed_fabric_id": 7}
    await lan.restart()
    await asyncio.sleep(10)
    await answer(lan, await lan.ask("flows.start", flow="matter.setup"), "matter.setup", address=server.address)
    await lan.shows("lamp_2.on", False)
    assert await lan.value("lamp.on") is None, "a device of the new network gets no name that a goal may rest on"


@pytest.mark.parametrize("reachable", [True, False])
async def test_a_node_is_removed_even_if_it_cannot_be_told(lan, server, reachable):
    server.nodes[2] = SENSOR
    await lan.start()
    server.set_available(2, reachable)
    row = (await lan.ask("flows.start", flow="matter.setup"))["items"][-1]
    page = await lan.ask("flows.start", flow=row["flow"], values=row["values"])
    assert [item["device"] for item in page["items"]] == ["thing"]
    done = await answer(lan, page, "matter.device")
    assert done["status"] == "done" and list(server.nodes) == [1]
    assert await lan.value("thing.available") is None
    assert [each["node"] for each in (await lan.ask("matter.list"))["nodes"]] == [1]
    with pytest.raises(Refusal) as refused:
        await lan.ask("matter.remove", node=2)
    assert refused.value.cause is Cause.UNKNOWN_NAME


async def test_a_code_is_taken_as_it_is_typed_and_any_one_slip_is_caught():
    assert {pairing_code(each) for each in (CODE, " 3497\u2013011\u20132332\n", "3497.011.2332")} == {CODE}
    assert pairing_code("\u202d3497\u00a0011\u200b2332\u202c") == pairing_code("\uff13497\u2212011\u22122332") == CODE
    assert pairing_code("mt: y.k9042c00ka0648g00") == "MT:Y.K9042C00KA0648G00"
    slips = {CODE[:place] + digit + CODE[place + 1 :] for place in range(11) for digit in "0123456789"} - {CODE}
    for wrong in *slips, "43970112332", "123-45-678", "MT:Y.K9", "", "३४९७०११२३३२":
        with pytest.raises(ContractError):
            pairing_code(wrong)


async def test_a_name_that_is_left_as_it_was_offered_is_no_renaming(lan, server):
    await lan.start()
    server.joining[CODE] = SENSOR
    form = await answer(lan, await lan.ask("flows.start", flow="matter.add"), code=CODE)
    assert (await answer(lan, form, name=form["fields"][0]["default"]))["status"] == "done"
    assert "renamed" not in json.dumps(await lan.journal(), default=str)
