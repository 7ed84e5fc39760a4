"""A sensor that says only "on" still falls back to off after a restart, a crash or a lost connection."""

from asyncio import sleep

import pytest

pytestmark = pytest.mark.virtual


@pytest.fixture(autouse=True)
async def moved_ten_seconds_ago(rig):
    rig.announce("binary_sensor", "pir", off_delay=30)
    rig.say("pir", "ON")
    await sleep(10)


async def values_after(rig, *pauses):
    seen = []
    for seconds in pauses:
        await sleep(seconds)
        seen.append(rig.value("pir", "value"))
    return seen


async def test_the_delay_goes_on_across_a_restart(rig):
    await rig.boot()
    assert await values_after(rig, 0.1, 19, 2) == [True, True, False]


async def test_the_delay_goes_on_across_a_lost_connection(rig):
    rig.disconnect()
    await sleep(5)
    rig.connect()
    assert await values_after(rig, 0.1, 14, 2) == [True, True, False]


async def test_a_delay_that_ran_out_while_the_hub_was_down_is_over(rig):
    await rig.stop()
    await sleep(60)
    await rig.boot()
    assert await values_after(rig, 0.1) == [False]


async def test_after_a_crash_it_is_unknown_until_one_delay_has_passed_in_silence(rig):
    await rig.boot()
    await sleep(60)
    rig.say("pir", "ON")
    ledger = rig.folder / "mqtt/ledger.json"
    at_the_crash = ledger.read_bytes()
    await rig.stop()
    ledger.write_bytes(at_the_crash)
    await rig.boot()
    assert await values_after(rig, 0.1, 29, 2) == [None, None, False]


async def test_a_sensor_that_was_never_heard_stays_unknown(rig):
    rig.announce("binary_sensor", "other", off_delay=30)
    await sleep(100)
    assert rig.value("other", "value") is None
