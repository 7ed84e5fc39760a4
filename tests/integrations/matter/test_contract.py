"""What every protocol integration owes the hub, and a server that misbehaves."""

import asyncio

import pytest

from tests.integrations.contract.rigs import MqttRig, ServedRig
from tests.integrations.contract.test_contract import Contract, WithCache

pytestmark = pytest.mark.virtual


class MatterRig(ServedRig):
    move = MqttRig.move  # it is the lamp that moves, and the server that follows it

    def __init__(self, lan, server):
        self.lan, self.plugin, self.server, self.lamp = lan, "matter", server, server.lamp


@pytest.fixture
async def rig(lan, server):
    rig = MatterRig(lan, server)
    await lan.start()
    await lan.shows("lamp.on", False)
    return rig


class TestMatter(Contract, WithCache):
    async def test_a_cache_counts_as_state_and_confirms_no_command(self, rig, lan):
        """The hub asks the lamp itself, so only one that does not answer leaves it with the cache."""
        rig.server.answers_reads = False
        await super().test_a_cache_counts_as_state_and_confirms_no_command(rig, lan)


@pytest.mark.parametrize("ailment", ["mute", "garbage", "redirect", 503])
async def test_an_ailing_server_is_told_of_once_and_recovers(rig, lan, ailment):
    rig.server.ail(ailment)
    await lan.shows("lamp.on", None, within=60)
    await asyncio.sleep(300)
    rig.server.ail(None)
    await lan.shows("lamp.on", False, within=65)
    assert len(await lan.notes()) == 2


@pytest.mark.parametrize(
    "other", [{"compressed_fabric_id": 7}, {"schema_version": 5}, {"min_supported_schema_version": 99}]
)
async def test_a_server_that_lost_its_data_or_is_of_another_age_is_not_used(rig, lan, other):
    about = rig.server.about
    rig.server.about = about | other
    await lan.restart()
    await asyncio.sleep(30)
    assert lan.problem("matter") and await lan.value("lamp.on") is None
    rig.server.about = about
    await lan.shows("lamp.on", False, within=65)
