"""The keys of a remote in a goal file."""

from collections.abc import Collection, Mapping
from typing import Annotated

from pydantic import PlainValidator

from engine_sdk import ConditionV1
from engine_sdk.remote import Intent
from hub.goals.syntax import parse
from hub.words import fold, suggestion

MAX_KEYS = 100
MAX_CHOICES = 20
OWN_KEYS = frozenset({"remote", "controls", "keys", "button"})
_BESIDE_A_REMOTE = frozenset({"when", "allow", "expires", "budget"})


def _keys(typed: object) -> Mapping[str, tuple[ConditionV1, ...]]:
    if not isinstance(typed, dict):
        raise ValueError('must be a table of actions, as { double = "hall.lights.off" }')
    if len(typed) > MAX_KEYS:
        raise ValueError(f"takes at most {MAX_KEYS} actions")
    keys: dict[str, tuple[ConditionV1, ...]] = {}
    for action, value in typed.items():
        if not fold(action):
            raise ValueError(f"{action[:80]!r} is not the name of an action")
        if fold(action) in keys:
            raise ValueError(f"{fold(action)} is given twice, in two spellings")
        try:
            keys[fold(action)] = _choices(value)
        except ValueError as error:
            raise ValueError(f"{fold(action)}: {error}") from None
    return dict(sorted(keys.items()))


def _choices(typed: object) -> tuple[ConditionV1, ...]:
    texts = [typed] if isinstance(typed, str) else typed
    if not (isinstance(texts, list) and texts and all(isinstance(text, str) for text in texts)):
        raise ValueError("give a condition in quotes, or a list of them")
    if len(texts) > MAX_CHOICES:
        raise ValueError(f"a list has at most {MAX_CHOICES} conditions")
    choices = tuple(map(parse, texts))
    words = [choice.text for choice in choices if choice.op == "name" and "." not in choice.text]
    if not words:
        return choices
    if words[0] not in list(Intent):
        raise ValueError(f"{words[0]!r} is no condition, and no word for a key{suggestion(words[0], map(str, Intent))}")
    if len(choices) > 1:
        raise ValueError(f"a list takes conditions, and {words[0]!r} stands alone")
    return (ConditionV1("intent", value=words[0], text=words[0]),)


def _button(typed: object) -> str:
    if isinstance(typed, bool) or not isinstance(typed, int | str) or not fold(str(typed)):
        raise ValueError('must be a number or a name, as 2 or "left"')
    return fold(str(typed))


Keys = Annotated[Mapping[str, tuple[ConditionV1, ...]], PlainValidator(_keys)]
Button = Annotated[str, PlainValidator(_button)]


def check_remote(
    given: Collection[str], remote: Collection[str] | None, controls: Collection[str] | None, keys: Keys | None
) -> None:
    """Raises `ValueError` unless the keys that were `given` make a remote."""
    if remote is None:
        raise ValueError(f"{min(OWN_KEYS & {*given})} needs a remote")
    if len(remote) != 1:
        raise ValueError("remote names one device; give each remote a goal of its own")
    if extra := sorted({*given} - OWN_KEYS - _BESIDE_A_REMOTE):
        raise ValueError(f"a remote does what its controls and keys say; leave out {extra[0]}")
    if not (controls or keys):
        raise ValueError("a remote needs controls, or keys")
    for action, [first, *_] in (keys or {}).items():
        if first.op == "intent" and not controls:
            raise ValueError(f"{action} = {first.text!r} needs controls")
