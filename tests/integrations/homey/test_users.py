"""Homey's users as trackers."""

from asyncio import sleep

import pytest

from integrations.simulator import Lamp

pytestmark = pytest.mark.virtual


async def test_a_user_tracks_a_person(lan):
    homey = await lan.homey(Lamp(lan.house.room("hall"), "lamp"))
    homey.users = {"u1": {"id": "u1", "name": "Parent", "enabled": True, "present": None}}
    await lan.start('[person.parent]\ntrackers = ["parent"]')
    for present in None, True, False:
        homey.users["u1"]["present"] = present
        await sleep(35)
        assert (await lan.ask("people.list"))["people"][0]["home"] is present
    homey.users = None  # the key has lost that scope
    await sleep(35)
    assert (await lan.ask("people.list"))["people"][0]["home"] is None and lan.problem("homey") is None
