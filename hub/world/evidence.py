"""The rules of evidence: what a report is worth, and how several make one reading."""

import math
from collections.abc import Sequence

from engine_sdk import Combination, EvidenceGrade, ObservationV1, PropertySpec, ReadingKey, Value, ValueKind
from engine_sdk.roles import quotes_a_secret

MAX_TEXT = 1024
_CLOCK_SLACK = 5.0
_NUMBERS = (int, float)


def unknown(key: ReadingKey, at: float = 0, grade: EvidenceGrade = EvidenceGrade.UNKNOWN) -> ObservationV1:
    return ObservationV1(*key, None, at, grade)


def screened(observation: ObservationV1, spec: PropertySpec, now: float) -> ObservationV1:
    """The observation, or an unknown in its place if it cannot be true or would give away a secret."""
    if observation.observed_at <= now + _CLOCK_SLACK and _possible(observation.value, spec):
        return observation
    grade = observation.grade if observation.grade is EvidenceGrade.CONFLICTING else EvidenceGrade.UNKNOWN
    at = observation.observed_at if observation.observed_at <= now else now
    return ObservationV1(observation.entity_id, observation.property, None, at, grade, observation.replayed)


def _possible(value: Value, spec: PropertySpec) -> bool:
    if isinstance(value, bool):
        return spec.kind is ValueKind.BOOLEAN
    if isinstance(value, str):
        return spec.kind is ValueKind.TEXT and len(value) <= MAX_TEXT and not quotes_a_secret(value)
    if not isinstance(value, _NUMBERS) or spec.kind is ValueKind.BOOLEAN or spec.kind is ValueKind.TEXT:
        return False
    low = -1e18 if spec.minimum is None else spec.minimum
    high = 1e18 if spec.maximum is None else spec.maximum
    return low <= value <= high  # false for NaN too


def combined(key: ReadingKey, combination: Combination, members: Sequence[ObservationV1]) -> ObservationV1:
    known = 0
    values = []
    newest = None
    for member in members:
        if (value := member.evidence()) is None:
            continue
        known += 1
        if isinstance(value, _NUMBERS):
            values.append(value)
        if newest is None or member.observed_at > newest.observed_at:
            newest = member
    if newest is None or (known < len(members) and combination is Combination.SUM):
        return unknown(key)
    if combination is Combination.ANY:
        value = any(values)
    else:
        value = round(math.fsum(values) / (known if combination is Combination.MEAN else 1), 6)
    return ObservationV1(*key, value, newest.observed_at, EvidenceGrade.DERIVED, newest.replayed)
