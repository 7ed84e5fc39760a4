"""A command as something to do: "switch the hall lamp on"."""

from collections.abc import Mapping
from typing import Any

from hub.sentences.labels import Labels, spaced
from hub.sentences.language import all_of, amount, as_typed, say, template, time_of_day
from hub.world.setters import as_read

_VERBS = {
    "on": (template("switch {device} on"), template("switch {device} off")),
    "open": (template("open {device}"), template("close {device}")),
    "locked": (template("lock {device}"), template("unlock {device}")),
    "playing": (template("start {device}"), template("pause {device}")),
    "muted": (template("mute {device}"), template("unmute {device}")),
    "pressed": (template("press {device}"), template("release {device}")),
    "value": (template("switch {device} on"), template("switch {device} off")),
}
_SETTINGS = {
    **dict.fromkeys(("brightness", "color", "color_temperature", "setpoint", "mode", "value"), template("{value}")),
    "position": template("{value} open"),
}


def action(labels: Labels, entity_id: str, parameters: Mapping[str, Any]) -> str:
    device = labels.thing(entity_id)
    verbs = {name: value for name, value in parameters.items() if name in _VERBS and isinstance(value, bool)}
    settings = [
        _setting(labels, entity_id, *parameter) for parameter in parameters.items() if parameter[0] not in verbs
    ]
    if settings and all(verbs.values()) and verbs.keys() <= {"on", "open"}:  # a level implies these
        verbs = {}
    phrases = [say(_VERBS[name][not value], device=device) for name, value in verbs.items()]
    if settings:
        phrases.append(say("set {device} to {settings}", device=device, settings=all_of(settings)))
    return all_of(phrases) or say("change {device}", device=device)


def _setting(labels: Labels, entity_id: str, name: str, value: object) -> str:
    spec = labels.spec(as_read((entity_id, name)))
    if isinstance(value, bool):
        text = say("on") if value else say("off")
    elif isinstance(value, int | float):
        text = time_of_day(value) if spec and spec.kind == "time_of_day" else amount(value, spec.unit if spec else None)
    elif str(value).strip():
        text = as_typed(str(value))
    else:
        return say("nothing") if name == "value" else say("no {name}", name=spaced(name))
    return say(_SETTINGS.get(name, template("{name} {value}")), name=spaced(name), value=text)
