"""Remotes. HomeKit knows keys that are pressed once, twice or long, so a remote's actions are sorted into those."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

from engine_sdk import Value
from engine_sdk.house import HousePart
from engine_sdk.remote import Motion
from engine_sdk.roles import words_of
from integrations.home.gestures import gesture_of
from integrations.homekit.services.base import Characteristics, Read, Service, Values, only

SINGLE, DOUBLE, LONG = range(3)
ARABIC_NUMERALS = 1
REPEATS_WITHIN = 1.5
"""Some remotes report a held key again and again. Reports that are fewer seconds apart are one long press."""
_HOW_PRESSED = words_of("""
    single click press pressed push short tap once initial release released double twice hold held long longpress
    repeat move
""")


class RemoteKeyService(Service):
    type = "StatelessProgrammableSwitch"

    def __init__(self, part: HousePart, read: Read, label: str, name: str, presses: Mapping[str, int]) -> None:
        """With no presses, every event of the part is a single press."""
        super().__init__(part, read)
        self.key = name
        self.label = f"{label} {name}"
        self.index = 1
        self._presses = presses
        self._held_at = -math.inf

    def characteristics(self) -> Characteristics:
        return {
            "ProgrammableSwitchEvent": only(*sorted({*self._presses.values()}) or [SINGLE]),
            "ServiceLabelIndex": {},
        }

    def values(self) -> Values:
        return {"ServiceLabelIndex": self.index}

    def heard(self, name: str, value: Value, now: float) -> int | None:
        if not value or name != ("action" if self._presses or not self.has("pressed") else "pressed"):
            return None
        press = self._presses.get(str(value)) if self._presses else SINGLE
        is_repeat = press == LONG and now - self._held_at < REPEATS_WITHIN
        self._held_at = now if press == LONG else -math.inf
        return None if is_repeat else press


class KeyNumbers(Service):
    """The label service, which tells HomeKit that the keys are numbered."""

    type = "ServiceLabel"

    def values(self) -> Values:
        return {"ServiceLabelNamespace": ARABIC_NUMERALS}


def is_remote(part: HousePart) -> bool:
    return not part.families and any(part.properties[name].event for name in {"action", "pressed"} & {*part.properties})


def keys(remotes: Sequence[HousePart], read: Read) -> list[Service]:
    """Return the services for the keys of one device."""
    found: list[RemoteKeyService] = []
    distinct = list(_distinct(remotes))
    for part in distinct:
        label = part.label if part.name and len(distinct) > 1 else part.device_label or part.label
        by_key = _by_key(_actions(part)) if _actions(part) else {"": {}}
        found += (RemoteKeyService(part, read, label, name, presses) for name, presses in by_key.items())
    for index, key in enumerate(found, 1):
        key.index = index
    return [*found, KeyNumbers(found[0].part, read)] if found else []


def _actions(part: HousePart) -> tuple[str, ...]:
    return part.properties["action"].options if "action" in part.properties else ()


def _distinct(remotes: Sequence[HousePart]) -> Iterator[HousePart]:
    """Over MQTT a press can come from three parts: its trigger, the unnamed one that gathers those, and an event."""
    listed = {action for part in remotes for action in _actions(part)}
    of_named = {action for part in remotes if part.name for action in _actions(part)}
    for part in remotes:
        is_trigger = not _actions(part) and part.name in listed
        is_gathered = not part.name and not of_named.isdisjoint(_actions(part))
        if not (is_trigger or is_gathered):
            yield part


def _by_key(actions: Sequence[str]) -> dict[str, dict[str, int]]:
    """Return, for each key, the HomeKit press that each of its actions stands for."""
    meanings: dict[tuple[str, int], list[tuple[int, str]]] = {}
    for action in actions:
        spelled = "_".join(words_of(action))
        spelled = re.sub(r"multi_press_([12])$", lambda count: ("single", "double")[int(count[1]) - 1], spelled)
        words = spelled.split("_")
        motion = gesture_of(spelled).motion
        if motion is Motion.RELEASE:
            continue
        is_double = motion is Motion.MULTIPLE and not {"double", "twice"}.isdisjoint(words)
        press = LONG if motion is Motion.HOLD else DOUBLE if is_double else SINGLE
        key = " ".join(word for word in words if word not in _HOW_PRESSED)
        # A key may report going down, coming up, and that no second click followed. Only the last of these counts.
        lateness = 2 if "single" in words else 1 if motion is Motion.CLICK_END else 0
        meanings.setdefault((key, press), []).append((lateness, action))
    by_key: dict[str, dict[str, int]] = {}
    for (key, press), found in meanings.items():
        latest, _ = max(found)
        by_key.setdefault(key, {}).update({action: press for lateness, action in found if lateness == latest})
    return by_key
