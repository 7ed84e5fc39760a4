"""Streams, through a source that keeps only its last few items."""

import asyncio
import random

import pytest

from engine_sdk import (
    CapabilitySpecV2,
    ContractError,
    EntityV1,
    InvocationModeV2,
    Mirror,
    Plugin,
    PluginManifestV3,
    PropertySpec,
    StreamCursor,
    StreamSpan,
    ValueKind,
)
from hub.sensing.streams import StreamTotal, advance
from tests.support.home import DAY, HOUR, MINUTE, as_installed

KEY = "till", "takings"
NUMBER = PropertySpec(ValueKind.NUMBER)


class Till(Plugin):
    """Its sales go on while no hub runs. It repeats all that it has, whatever the cursor."""

    def __init__(self):
        sales = CapabilitySpecV2("till.sales/v1", "till.sales", invocation_mode=InvocationModeV2.STREAM)
        contract = {"version": "1", "engine_api": ">=3,<4", "contract_version": "engine.plugin/v3", "autostart": True}
        super().__init__(
            PluginManifestV3(id="test.till", world_providers=("till",), capability_families=(sales,), **contract)
        )
        self.epoch, self.sales, self.keeps, self.mirror = "first", [], 1000, None

    def load(self):
        self.mirror = Mirror("till", "test.till", "till")
        self.mirror.read_streams, self.providers = self.read_streams, [self.mirror]
        self.mirror.put(EntityV1("till", "till", "sensor", "till", {"takings": NUMBER, "takings_gaps": NUMBER}))
        return self

    async def start(self, context):
        self.clock = context.clock

    def sell(self, *amounts):
        self.sales += amounts
        self.mirror.restart("till")  # any news wakes the hub

    async def read_streams(self, after):
        kept = list(enumerate(self.sales))[-self.keeps :]
        return [StreamSpan(KEY, self.epoch, at, at + 1, amount, self.clock.now()) for at, amount in kept]


@pytest.fixture
async def till(home):
    till = Till()
    del home.catalog["context"]
    home.catalog["till"] = as_installed("till", till.load)
    await home.start()
    till.sell(5)
    await asyncio.sleep(1)
    return till


async def takings(home):
    await asyncio.sleep(1)
    [seen] = (each["observations"] for each in (await home.ask("world.observe"))["entities"] if each["id"] == "till")
    return seen["takings"]["value"], seen["takings_gaps"]["value"]


@pytest.mark.virtual
async def test_each_item_counts_once_however_often_the_hub_is_killed(home, till):
    chance = random.Random(1)
    for _ in range(12):
        till.sell(*(chance.randrange(100) for _ in range(5)))
        await asyncio.sleep(chance.choice([0, 1, 20 * MINUTE]))
        await home.kill()
        till.sell(chance.randrange(100))
        await home.revive()
        assert await takings(home) == (sum(till.sales), 0)
    assert not home.messages


@pytest.mark.virtual
async def test_items_that_the_source_no_longer_has_are_a_gap_told_once(home, till):
    till.keeps = 2
    await home.kill()
    till.sell(100, 100, 100, 1, 2)
    await home.revive()
    assert await takings(home) == (8, 1)
    await home.restart()
    assert await takings(home) == (8, 1)
    assert [each.text for each in home.messages] == ["till.takings has a gap: 3 items are missing."]


@pytest.mark.virtual
async def test_a_source_that_keeps_losing_count_is_counted_each_time_and_announced_once(home, till):
    for number in range(10):
        till.epoch, till.sales = f"boot {number}", []
        till.sell(1)
        await asyncio.sleep(10)
    assert await takings(home) == (15, 10) and len(home.messages) == 1


@pytest.mark.virtual
async def test_a_goal_reads_the_total(home, till):
    await home.activate('[rich]\nwhen = "till.takings > 100"\nalert = "Empty the till"')
    till.sell(50, 50)
    await asyncio.sleep(1)
    assert [each.text for each in home.messages] == ["Empty the till"]


@pytest.mark.virtual
async def test_counting_writes_no_more_often_than_the_history_and_idling_not_at_all(home, till):
    till.keeps, commits = 1, home.hub.store.commits
    for _ in range(HOUR // 2):
        till.sell(1)
        await asyncio.sleep(2)
    assert home.hub.store.commits - commits <= 5
    await asyncio.sleep(HOUR)
    commits = home.hub.store.commits
    await asyncio.sleep(DAY / 4)
    assert home.hub.store.commits == commits


@pytest.mark.parametrize(("start", "end", "amount"), [(3, 7, 1), (7, 6, 1), (-1, 0, 1), (5, 6, float("nan"))])
def test_a_span_that_cannot_be_counted_is_the_plugins_fault(start, end, amount):
    with pytest.raises(ContractError):
        advance(StreamTotal("till", KEY, StreamCursor("first", 5)), StreamSpan(KEY, "first", start, end, amount, 0))
