"""A strategy for lighting: lamps that are on while their enrolled sensors see nobody go off."""

from dataclasses import dataclass

from engine_sdk import (
    AutonomyContextV1,
    AutonomyDecisionKind,
    AutonomyDecisionV1,
    AutonomyStrategySpecV1,
    ContractError,
    Move,
)

_PRESENCE = ("occupancy", "motion", "presence")


@dataclass
class EmptyRoom:
    """The strategy. It proposes one lamp at a time."""

    spec: AutonomyStrategySpecV1
    id: str = "lighting.empty-room/v1"
    plugin_id: str = "engine.home"

    def evaluate(self, context: AutonomyContextV1) -> AutonomyDecisionV1:
        snapshot = context.snapshot
        minutes = context.enrollment.limits.get("empty_minutes", 10)
        sensors = tuple(key for key in snapshot.observations if key[1] in _PRESENCE)
        if not sensors or not isinstance(minutes, int | float):
            raise ContractError("enroll a motion or presence sensor with the lamps; empty_minutes is a number")
        if any(snapshot.value(*key) is not False for key in sensors):
            return AutonomyDecisionV1(AutonomyDecisionKind.NOOP, "someone may be there")
        lit = [
            id
            for id, entity in snapshot.entities.items()
            if "home.light" in entity.families and snapshot.value(id, "on")
        ]
        if not lit:
            return AutonomyDecisionV1(AutonomyDecisionKind.NOOP, "the lamps are off")
        # The lamp that has been on longest, so that one which a person has just lit holds up no other.
        lamp = max(lit, key=lambda id: context.unchanged_for[id, "on"])
        left = minutes * 60 - min(context.unchanged_for[key] for key in sensors)
        if left > 0:
            return AutonomyDecisionV1(
                AutonomyDecisionKind.NOOP, "it has only just emptied", look_again_at=snapshot.now + left
            )
        return AutonomyDecisionV1(
            AutonomyDecisionKind.PROPOSE_EFFECT,
            f"nobody has been there for {minutes:g} minutes",
            (*sensors, (lamp, "on")),
            Move(lamp, "home.light", {"on": False}),
        )
