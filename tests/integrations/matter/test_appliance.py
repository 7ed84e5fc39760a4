"""The appliance's own Matter Server, which starts late or cannot run at all."""

import asyncio

import pytest

from hub.errors import Refusal
from integrations.matter import appliance
from integrations.simulator import Lamp
from tests.support.flows import answer
from tests.support.matter import serve_matter

pytestmark = pytest.mark.virtual


async def start_on_board(lan, monkeypatch, mebibytes):
    server = await serve_matter(lan, Lamp(lan.house, "lamp"), configured=False)
    monkeypatch.setattr(appliance, "ADDRESS", server.address)
    monkeypatch.setattr(appliance, "memory_bytes", lambda: mebibytes * 2**20)
    await lan.start()
    lan.hub.on_appliance = True
    return server, await lan.ask("flows.start", flow="matter.add")


async def past_progress(lan, step):
    while step["status"] == "progress":
        await asyncio.sleep(2)
        step = await lan.ask("flows.show", run=step["run"])
    return step


async def test_the_form_waits_for_the_server_to_start(lan, monkeypatch):
    server, form = await start_on_board(lan, monkeypatch, 900)
    await server.stop()
    step = await answer(lan, form, address=server.address)
    assert step["status"] == "progress"
    await server.start()
    step = await past_progress(lan, step)
    assert [field["name"] for field in step["fields"]] == ["code"]


async def test_a_server_that_never_starts_ends_the_wait(lan, monkeypatch):
    server, form = await start_on_board(lan, monkeypatch, 900)
    monkeypatch.setattr(appliance, "START_SECONDS", 0)
    await server.stop()
    step = await past_progress(lan, await answer(lan, form, address=server.address))
    assert [item["tone"] for item in step["items"]] == ["bad"] and step["fields"][0]["name"] == "address"


async def test_a_small_board_says_so_and_can_use_another_machines_server(lan, monkeypatch):
    own, form = await start_on_board(lan, monkeypatch, 430)
    assert form["items"][-1]["tone"] == "warn"
    with pytest.raises(Refusal):
        await answer(lan, form, address=own.address)
    other = await serve_matter(lan, Lamp(lan.house, "far"), configured=False)
    step = await answer(lan, form, address=other.address)
    assert [field["name"] for field in step["fields"]] == ["code"]
