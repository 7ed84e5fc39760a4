"""Each kind of Matter endpoint: its properties, what its attributes say, and how it is commanded."""

from collections.abc import Iterator, Mapping

from integrations.matter.clusters import LIGHTS, ON, Attribute
from integrations.matter.kinds import climate, key, light, motors, plain
from integrations.matter.kinds.kind import Kind
from integrations.matter.kinds.sensors import sensors_of
from integrations.matter.node import Endpoint

__all__ = ["Kind", "kinds_of"]

_BY_ATTRIBUTE: Mapping[Attribute, type[Kind]] = {
    climate.SYSTEM_MODE: climate.Climate,
    motors.FAN_MODE: motors.Fan,
    motors.COVER_STATUS: motors.Cover,
    motors.VALVE_STATE: motors.Valve,
    motors.LOCK_STATE: motors.Lock,
    key.POSITIONS: key.Key,
    plain.START_UP: plain.PowerOnBehavior,
    plain.CURRENT_MODE: plain.Mode,
}


def kinds_of(endpoint: Endpoint) -> Iterator[Kind]:
    has = endpoint.values.keys()
    if ON in has and has.isdisjoint((climate.SYSTEM_MODE, motors.FAN_MODE)):  # those two work their own switch
        yield light.Light(endpoint) if endpoint.types & LIGHTS else plain.Switch(endpoint)
    yield from (kind(endpoint) for attribute, kind in _BY_ATTRIBUTE.items() if attribute in has)
    yield from sensors_of(endpoint)
