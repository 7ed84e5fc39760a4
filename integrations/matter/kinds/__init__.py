"""Each kind of Matter endpoint: its properties, what its attributes say, and how it is commanded."""

from collections.abc import Iterator

from integrations.matter.clusters import LIGHTS, ON
from integrations.matter.kinds import climate, key, light, motors, plain  # noqa: F401  (each registers its kinds)
from integrations.matter.kinds.kind import BY_ATTRIBUTE, MatterKind
from integrations.matter.kinds.sensors import sensors_of
from integrations.matter.node import MatterEndpoint

__all__ = ["MatterKind", "kinds_of"]


def kinds_of(endpoint: MatterEndpoint) -> Iterator[MatterKind]:
    has = endpoint.values.keys()
    if ON in has and has.isdisjoint((climate.SYSTEM_MODE, motors.FAN_MODE)):  # those two work their own switch
        yield light.MatterLight(endpoint) if endpoint.types & LIGHTS else plain.MatterSwitch(endpoint)
    yield from (kind(endpoint) for attribute, kind in BY_ATTRIBUTE.items() if attribute in has)
    yield from sensors_of(endpoint)
