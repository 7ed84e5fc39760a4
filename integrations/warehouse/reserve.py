"""Keeping a reserve: the template that says so as a goal, and the strategy that proposes it."""

from dataclasses import dataclass

from engine_sdk import (
    AutonomyContextV1,
    AutonomyDecisionKind,
    AutonomyDecisionV1,
    AutonomyStrategySpecV1,
    CompiledGoal,
    GoalCandidate,
    GoalTemplateSpecV1,
)
from integrations.warehouse.loads import FAMILY, PLUGIN

TEMPLATE = "warehouse.reserve-minimum/v1"
LIMIT = "reserve_minimum_count"


class ReserveTemplate:
    id = "warehouse.templates"
    plugin_id = PLUGIN
    supported_templates: tuple[str, ...] = (TEMPLATE,)

    def compile(
        self, template: GoalTemplateSpecV1, candidate: GoalCandidate, context: AutonomyContextV1 | None
    ) -> CompiledGoal:
        name = candidate.parameters["bin"]
        minimum = candidate.parameters["minimum_count"]
        return CompiledGoal({"maintain": f"{name}.count >= {minimum}", "using": [name], "yield_for": "0s"})


@dataclass
class ReserveMaintainer:
    spec: AutonomyStrategySpecV1
    id: str = "warehouse.reserve-maintainer/v1"
    plugin_id: str = PLUGIN

    def evaluate(self, context: AutonomyContextV1) -> AutonomyDecisionV1:
        snapshot = context.snapshot
        minimum = context.enrollment.limits.get(LIMIT)
        if type(minimum) is not int or minimum < 1:
            return AutonomyDecisionV1(AutonomyDecisionKind.DEFER, f"it needs the limit {LIMIT}, a whole number from 1")
        enrolled = (snapshot.entities.get(id) for id in context.enrollment.entity_ids)
        bin_id = next((entity.id for entity in enrolled if entity and FAMILY in entity.families), None)
        if bin_id is None or (count := snapshot.number(bin_id, "count")) is None:
            return AutonomyDecisionV1(AutonomyDecisionKind.DEFER, "the reserve has not been counted")
        name = context.names[bin_id]
        evidence = ((bin_id, "count"),)
        if count >= minimum:
            return AutonomyDecisionV1(AutonomyDecisionKind.NOOP, f"{name} holds {minimum} or more", evidence)
        return AutonomyDecisionV1(
            AutonomyDecisionKind.PROPOSE_GOAL_CANDIDATE,
            f"{name} holds fewer than {minimum}",
            evidence,
            candidate=GoalCandidate(TEMPLATE, {"bin": name, "minimum_count": minimum}),
        )
