"""One key of a remote or wall button. Matter tells of each movement, and the hub makes one action of a click."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from engine_sdk.properties import ACTION, PRESSED
from integrations.matter.clusters import TAGS, Cluster
from integrations.matter.kinds.kind import MatterKind

POSITIONS = Cluster.SWITCH, 0
_MOST_CLICKS = Cluster.SWITCH, 2
_LATCHES = 1
_TELLS_HOLDS = 8
_COUNTS_CLICKS = 16
_LATCHED = 0
_INITIAL_PRESS = 1
_LONG_PRESS = 2
_SHORT_RELEASE = 3
_LONG_RELEASE = 4
_CLICKS_COUNTED = 6
_CLICKS = ("single", "double", "triple", "many")

# By a tag's namespace, the names of its tags. A key's job goes before its place.
_JOBS = 0x43
_PLACES = 0x08
_TAG_NAMES = {
    _JOBS: ("on", "off", "toggle", "up", "down", "arrow right", "arrow left"),
    _PLACES: ("left", "right", "top", "bottom", "middle"),
}


class MatterKey(MatterKind):
    entity_type = "button"
    found_by = POSITIONS
    key = "key"
    is_commanded = False

    def describe(self) -> None:
        features = self.endpoint.features(Cluster.SWITCH)
        self._actions = {_LONG_PRESS: "hold", _LONG_RELEASE: "release"} if features & _TELLS_HOLDS else {}
        self._counts = bool(features & _COUNTS_CLICKS)
        clicks = _CLICKS[: max(self.endpoint.integer(_MOST_CLICKS) or 2, 1)] if self._counts else ()
        if features & _LATCHES:
            self._actions[_LATCHED] = "toggle"
        elif not self._counts:  # a press that may become a hold is a click only once it ends
            self._actions[_SHORT_RELEASE if features & _TELLS_HOLDS else _INITIAL_PRESS] = "single"
        self.properties["pressed"] = PRESSED
        self.properties["action"] = replace(ACTION, options=(*clicks, *self._actions.values()))

    def action(self, event: int, data: Mapping[str, Any]) -> str | None:
        if event == _CLICKS_COUNTED and self._counts:
            count = data.get("totalNumberOfPressesCounted")
            # It counts 0 when there were more than it can count.
            return _CLICKS[min(count, len(_CLICKS)) - 1] if type(count) is int and count >= 0 else None
        return self._actions.get(event)

    def tag_name(self) -> str | None:
        tags = [(tag.get("1"), tag.get("2")) for tag in self.endpoint.records(TAGS) if tag.get("0") is None]
        named = (name for space, names in _TAG_NAMES.items() for tag, name in enumerate(names) if (space, tag) in tags)
        return next(named, None)


def key_names(keys: Sequence[MatterKey]) -> list[str]:
    """Name the keys in the words of a remote's goal. Beside a key that switches, up and down only dim."""
    names = [key.tag_name() or "button" for key in keys]
    if {"on", "off", "toggle"}.isdisjoint(names):
        return names
    return [{"up": "plus", "down": "minus"}.get(name, name) for name in names]
