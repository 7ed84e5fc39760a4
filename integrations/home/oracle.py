"""Did a command work? The device's word makes it reported; watts, lux or flow that agree make it measured."""

from collections.abc import Iterator
from dataclasses import dataclass

from engine_sdk import (
    EffectDeltaV1,
    EntityV1,
    ExecutionReceiptV2,
    ObservationV1,
    ProposedActionV1,
    WorldSnapshotV2,
)
from integrations.home import running
from integrations.home.kinds import KINDS
from integrations.home.lighting import Lighting

STANDBY_WATTS = 5.0
METER_LAG = 25.0  # until then, a meter that disagrees may only be behind


@dataclass
class HomeOracle:
    """The oracle for all shared families of the home."""

    supported_families: tuple[str, ...]
    id: str = "home.oracle"
    plugin_id: str = "engine.home"

    def reconcile(
        self,
        proposal: ProposedActionV1,
        pre_state: WorldSnapshotV2,
        receipt: ExecutionReceiptV2,
        post_state: WorldSnapshotV2,
    ) -> EffectDeltaV1:
        entity = post_state.entities.get(proposal.entity_id)
        specs = entity.properties if entity else {}
        asked = {name: value for name, value in proposal.semantic_parameters.items() if name in specs}
        seen = {name: post_state.observations[proposal.entity_id, name] for name in asked if not specs[name].event}
        if entity is None or not seen:
            return EffectDeltaV1(None, detail="nothing reports its effect")
        if not any(_fresh(reading, pre_state) for reading in seen.values()):
            # An echo proves nothing, but a measurement that has moved with it does.
            echoed = all(specs[name].same(reading.value, asked[name]) for name, reading in seen.items())
            moved = echoed and running.family_of(entity) and _output(post_state, entity) != _output(pre_state, entity)
            for agrees, detail in _witnesses(entity, pre_state, post_state):
                if agrees and moved:
                    return EffectDeltaV1(True, measured=True, detail=detail)
            return EffectDeltaV1(None, detail="the device did not report back")
        if wrong := [name for name, reading in seen.items() if not specs[name].same(reading.evidence(), asked[name])]:
            said = ", ".join(f"{name} {seen[name].evidence()}".lower() for name in wrong)
            return EffectDeltaV1(False, detail=f"the device reports {said}")
        witnesses = list(_witnesses(entity, pre_state, post_state))
        if agreeing := [detail for agrees, detail in witnesses if agrees]:
            return EffectDeltaV1(True, measured=True, detail=agreeing[0])
        early = post_state.now < pre_state.now + METER_LAG
        # The lighting specialist judges its own lamps, and says so itself.
        objections = [detail for agrees, detail in witnesses if agrees is False and proposal.proposed_by != Lighting.id]
        warning = objections[0] if objections and not early else None
        return EffectDeltaV1(True, detail="the device says so", warning=warning, provisional=bool(witnesses) and early)


def _fresh(observation: ObservationV1, pre_state: WorldSnapshotV2) -> bool:
    return observation.evidence() is not None and not observation.replayed and observation.observed_at >= pre_state.now


def _witnesses(entity: EntityV1, before: WorldSnapshotV2, after: WorldSnapshotV2) -> Iterator[tuple[bool | None, str]]:
    """Yield, for each measurement that could confirm the command, whether it does and a phrase that says so."""
    family = running.family_of(entity)
    if not family:
        return
    runs = running.is_running(after, entity)
    if meter := running.own_power(after, entity):
        watts = after.number(meter.entity_id, "power") or 0
        was = before.number(meter.entity_id, "power")
        if not _fresh(meter, before):
            yield None, ""
        elif not runs:
            stopped = watts <= STANDBY_WATTS
            yield stopped, f"it draws {watts:g} W" if stopped else f"it says it is off, yet draws {watts:g} W"
        elif watts > 0 and watts != was:
            yield True, f"it draws {watts:g} W"
        elif family == "home.light" and not watts:  # anything else may be on and idle
            yield False, "it says it is on, yet draws no power"
    name, least = KINDS[family].shown_by or ("", 0)
    rise = _output(after, entity) - _output(before, entity)
    for key, seen in after.observations.items():
        if key[1] == name and rise and (was := before.number(*key)) is not None:
            level = after.number(*key) if _fresh(seen, before) else None
            moved = level is not None and abs(level - was) >= least and (level - was) * rise > 0
            yield moved or None, f"{name.replace('_', ' ')} went from {was:g} to {level or 0:g}"


def _output(snapshot: WorldSnapshotV2, entity: EntityV1) -> float:
    level = snapshot.number(entity.id, "brightness") or snapshot.number(entity.id, "position") or 100
    return level if running.is_running(snapshot, entity) else 0
