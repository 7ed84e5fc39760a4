"""Asks a template's planner for the readings that its goal rests on."""

from dataclasses import replace

from engine_sdk import PLAN, ContractError, EvidenceGrade, ObservationV1, Outlook, Planner
from hub.brains.executive import storable
from hub.commands.clearance import AFTER_A_FAULT
from hub.heart.record import GoalRecord
from hub.heart.situation import GoalSituation
from hub.plugins.hosted import PluginFault


def outlook_of(record: GoalRecord, situation: GoalSituation) -> Outlook:
    """Ask a template's planner for its readings. One that is missing or fails leaves them all unknown."""
    goal = situation.activation.goal
    hosted, _, planner = situation.registry.template(goal.template_id or "") or (None, None, None)
    try:
        if hosted is None or not isinstance(planner, Planner):
            raise ContractError(f"no running plugin plans {goal.template_id}")
        outlook = hosted.call(planner.plan, goal, situation.snapshot, record.plan_memory)
        if not isinstance(outlook, Outlook):
            raise ContractError(f"{planner.id} gave no outlook")
        if outlook.memory != record.plan_memory:
            storable(outlook.memory, planner.id)
    except (ContractError, PluginFault) as fault:
        return Outlook({}, record.plan_memory, situation.snapshot.now + AFTER_A_FAULT, str(fault), stuck=True)
    return outlook


def foreseen(situation: GoalSituation, outlook: Outlook) -> GoalSituation:
    snapshot = situation.snapshot
    names = situation.activation.goal.planned
    values = ((name, outlook.readings.get(name)) for name in names)
    grades = {True: EvidenceGrade.UNKNOWN, False: EvidenceGrade.DERIVED}
    planned = {
        (PLAN, name): ObservationV1(PLAN, name, value, snapshot.now, grades[value is None]) for name, value in values
    }
    return replace(situation, snapshot=replace(snapshot, observations={**snapshot.observations, **planned}))
