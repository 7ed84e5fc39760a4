"""Which of a goal's readings give no evidence, and why."""

from engine_sdk import AVAILABLE, ConditionV1, DesiredEffectV1, EvidenceGrade, ReadingKey
from hub.goals.compiler import movable_ids
from hub.goals.evaluation import Evaluation
from hub.heart.situation import GoalSituation

_WHY_UNKNOWN = {
    EvidenceGrade.STALE: "has gone silent",
    EvidenceGrade.CONFLICTING: "is reported in two ways",
    EvidenceGrade.INFERRED: "is only inferred",
}


def missing_inputs(situation: GoalSituation) -> list[ReadingKey]:
    """Return the goal's unknown inputs, without those that it can set, which it may set without knowing them."""
    value = situation.snapshot.value
    return [
        key
        for key in situation.inputs
        if (not value(*key) if key[1] == AVAILABLE else value(*key) is None and not _is_settable(situation, key))
    ]


def lacking(situation: GoalSituation, evaluation: Evaluation, effect: DesiredEffectV1 | None) -> list[ReadingKey]:
    """Return the unknown readings that keep the goal from pursuing the effect."""
    if effect is None or evaluation.truth(effect.condition):
        return []
    unknown = [key for key in evaluation.unknown_reads(effect.condition) if not _is_settable(situation, key)]
    if situation.traits.frozen:
        frozen = (node for node in effect.condition.walk() if node.op == "was")
        unknown += (key for node in frozen for key in evaluation.unknown_reads(node))
    return unknown


def unknown_in(evaluation: Evaluation, *conditions: ConditionV1 | None) -> list[ReadingKey]:
    unknown = (condition for condition in conditions if condition and evaluation.truth(condition) is None)
    # A group with no member in reach is unknown although no reading in it is looked at.
    return [key for condition in unknown for key in [*evaluation.unknown_reads(condition)] or condition.reads()]


def why_unknown(situation: GoalSituation, key: ReadingKey) -> str:
    if situation.snapshot.value(key[0], AVAILABLE) is False:
        return f"{situation.name(key[0])} is unreachable"
    why = _WHY_UNKNOWN.get(situation.snapshot.observations[key].grade, "is unknown")
    return f"{situation.reading_name(key)} {why}"


def _is_settable(situation: GoalSituation, key: ReadingKey) -> bool:
    if key[0] not in movable_ids(situation.activation.goal):
        return False
    entity = situation.snapshot.entities.get(key[0])
    return entity is None or situation.registry.setter(entity, key[1]) is not None
