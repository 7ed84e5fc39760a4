"""The limits of the MQTT plugin that need no real broker, at their edge and just past it, under a cap."""

from asyncio import sleep

import pytest

from tests.integrations.mqtt.conftest import rig
from tests.integrations.mqtt.test_tasmota import join

__all__ = ["rig"]
pytestmark = [pytest.mark.virtual, pytest.mark.usefixtures("cap")]


async def test_the_number_of_configs(rig):
    """The last 20,000 are past the limit on entities."""
    for number in range(40_001):
        rig.announce("sensor", f"s{number}")
    assert [each for each in rig.notes if "40000 configs" in each] == [
        "The config on homeassistant/sensor/s40000/config is refused: "
        "the hub holds at most 40000 configs, of 48 MiB in all."
    ]
    assert len(rig.entities) == 20_000


async def test_messages_in_one_second(rig):
    rig.announce("sensor", "count", unit_of_measurement="W")
    await sleep(1.001 - rig.clock.now() % 1)
    for number in range(1, 1002):
        rig.say("count", number)
    assert rig.value("count", "value") == 1000
    await sleep(1)
    assert rig.value("count", "value") == 1001


async def test_a_templates_output(rig):
    rig.announce("sensor", "padded", value_template="seven{{ ' ' * (value | int - 5) }}")
    for length, read in (16_384, "seven"), (16_385, None):
        rig.say("padded", length)
        assert rig.value("padded", "value") == read


async def test_a_tasmotas_readings(rig):
    join(rig, {f"DS18B20-{number}": {"Temperature": 20} for number in range(201)})
    await sleep(5)
    assert sum("temperature" in each.properties for each in rig.entities) == 200
