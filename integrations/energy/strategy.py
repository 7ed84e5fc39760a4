"""Notices that the house exports what an idle load could use, and proposes a goal for that. It moves nothing."""

from dataclasses import dataclass

from engine_sdk import (
    AutonomyContextV1,
    AutonomyDecisionKind,
    AutonomyDecisionV1,
    AutonomyStrategySpecV1,
    GoalCandidate,
)
from integrations.energy.household import SURPLUS


@dataclass
class SurplusFinder:
    """The strategy. Its enrollment has one switch and the house's meter."""

    plugin_id: str
    spec: AutonomyStrategySpecV1
    id: str = "energy.surplus-finder/v1"

    def evaluate(self, context: AutonomyContextV1) -> AutonomyDecisionV1:
        snapshot = context.snapshot
        watts = context.enrollment.limits.get("watts")
        entities = [snapshot.entities[id] for id in context.enrollment.entity_ids if id in snapshot.entities]
        loads = [entity for entity in entities if "home.switch" in entity.families]
        plugs = {load.device for load in loads if load.device}
        meters = [entity for entity in entities if "power" in entity.properties and entity.device not in plugs]
        if len(loads) != 1 or len(meters) != 1:
            return _deferred("enroll one switch and the house's power meter")
        if isinstance(watts, bool) or not isinstance(watts, int | float) or watts <= 0:
            return _deferred('give what the load draws in the limits, as {"watts": 2000}')
        [load] = loads
        [meter] = meters
        grid = snapshot.number(meter.id, "power")
        on = snapshot.value(load.id, "on")
        device = context.names[load.id]
        reading = f"{context.names[meter.id]}.power"
        if grid is None or on is None:
            return _deferred(f"{reading if grid is None else device} is unknown")
        if on or -grid < watts:
            return AutonomyDecisionV1(AutonomyDecisionKind.NOOP, f"there is no surplus that {device} could use")
        return AutonomyDecisionV1(
            AutonomyDecisionKind.PROPOSE_GOAL_CANDIDATE,
            f"the house exports more than the {watts:g} W that {device} would use",
            evidence=((meter.id, "power"), (load.id, "on")),
            candidate=GoalCandidate(SURPLUS, {"device": device, "watts": watts, "meter": reading}),
        )


def _deferred(why: str) -> AutonomyDecisionV1:
    return AutonomyDecisionV1(AutonomyDecisionKind.DEFER, why)
