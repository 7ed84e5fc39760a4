"""`[scene.NAME]`: a name for how some things should be."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, PlainValidator

from engine_sdk import ConditionV1, Operator
from hub.goals.syntax import parse
from hub.toml_file import StrictTable

_OVER_TIME: tuple[Operator, ...] = ("held", "after", "toggle", "was", "changed", "count")


def _state(typed: object) -> ConditionV1:
    texts = [typed] if isinstance(typed, str) else typed
    if not (isinstance(texts, list) and texts and all(isinstance(text, str) for text in texts)):
        raise ValueError("must be a condition in quotes, or a list of them")
    parts = tuple(parse(text) for text in texts)
    if timed := next((node.op for part in parts for node in part.walk() if node.op in _OVER_TIME), None):
        raise ValueError(f"a scene says how things are, so it cannot use {timed}(); put that in a goal")
    return parts[0] if len(parts) == 1 else ConditionV1("and", parts, text=" and ".join(part.text for part in parts))


def _as_list(typed: object) -> object:
    return [typed] if isinstance(typed, str) else typed


class SceneText(StrictTable):
    """The keys of `[scene.NAME]`."""

    set: Annotated[ConditionV1, PlainValidator(_state)]
    allow: Annotated[tuple[Literal["high_risk"], ...], BeforeValidator(_as_list)] = ()
    """For a person who sets the scene. A goal needs its own."""
