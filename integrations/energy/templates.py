"""The goal templates. Each compiles to a goal that keeps its devices as the plan says."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from engine_sdk import (
    PLAN,
    AutonomyContextV1,
    CompiledGoal,
    GoalCandidate,
    GoalSpecV2,
    GoalTemplateSpecV1,
    Outlook,
    PropertySpec,
    ValueKind,
    WorldSnapshotV2,
)
from engine_sdk.properties import BOOLEAN
from integrations.energy.household import DEADLINE, HOUSE, SURPLUS, check, household_of
from integrations.energy.meters import Meters, reads_of
from integrations.energy.planning import SETPOINT, look, reading_of
from integrations.energy.provider import TariffProvider


@dataclass
class EnergyTemplates:
    """Compiles the energy templates, and plans their goals in each step."""

    plugin_id: str
    provider: TariffProvider
    started_at: float | None = None
    id: str = "energy.templates"
    supported_templates: tuple[str, ...] = (DEADLINE, SURPLUS, HOUSE)

    def compile(
        self, template: GoalTemplateSpecV1, candidate: GoalCandidate, context: AutonomyContextV1 | None
    ) -> CompiledGoal:
        household = household_of(candidate)
        check(household)
        plan = {reading_of(load): BOOLEAN for load in household.loads}
        wishes = [f"{load.device}.on == {PLAN}.{reading_of(load)}" for load in household.loads]
        at_rest = [f"{load.device}.off" for load in household.loads]
        if battery := household.battery:
            plan[SETPOINT] = PropertySpec(ValueKind.NUMBER, "W")
            wishes.append(f"{battery.setpoint} == {PLAN}.{SETPOINT}")
            at_rest.append(f"{battery.setpoint} == 0")
        keys = {"maintain": " and ".join(wishes), "fallback": " and ".join(at_rest)}
        if template.id != HOUSE:
            # Under a guard, the load's rest gives way to any other goal that wants it on.
            [load] = household.loads
            keys |= {"when": f"{PLAN}.{reading_of(load)}", "maintain": f"{load.device}.on", "otherwise": at_rest[0]}
        return CompiledGoal(keys, reads_of(household), plan)

    def plan(self, goal: GoalSpecV2, snapshot: WorldSnapshotV2, memory: Mapping[str, Any]) -> Outlook:
        if self.started_at is None:  # goals step from the first moment, when not even the time zone is known here
            return Outlook({}, memory, snapshot.now + 1)
        household = household_of(GoalCandidate(goal.template_id or "", goal.parameters))
        return look(Meters(household, goal, snapshot), self.provider.tariff, memory, self.started_at)
