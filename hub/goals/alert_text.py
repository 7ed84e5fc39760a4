"""Readings in the text of an alert: tying `{freezer.temperature}` to the house, and filling it in."""

import calendar
import re
from collections.abc import Callable, Collection, Iterator, Mapping

from engine_sdk import AVAILABLE, ConditionV1, PrivacyClass, PropertySpec, ReadingKey, Value, ValueKind
from hub.errors import Cause, Refusal
from hub.goals.binding import Binder
from hub.goals.expansion import SCENE
from hub.goals.schedules import DAYS
from hub.plugins.registry import Registry
from hub.words import listing, presentable, slug, spell
from hub.world.layout import Layout
from hub.world.lookup import Members, ResolvedReading, path_of
from hub.world.names import AREA

MAX_VALUE = 100  # characters of a device's own text
MAX_FILLED = 700  # which leaves room in a message for what the hub adds

_BRACES = re.compile(r"\{([^{}]+)\}")
_NAME = re.compile(r"\s*[\w -]+(\.[\w -]+){1,2}\s*")
_SUM = re.compile(r"^\s*\w+\(.*\w\.\w|\w\.\w+ *[-+*/] ")
_PAIRS = (("on", "off"), ("open", "closed"), ("locked", "unlocked"), ("home", "away"), ("available", "unavailable"))
_OPPOSITE = {word: other for pair in _PAIRS for word, other in (pair, pair[::-1])}
_DECIMALS = {"°C": 1, "%": 0, "lx": 0, "K": 0, "W": 0, "ppm": 0}
_GUARDED = (PrivacyClass.SENSITIVE, PrivacyClass.CAMERA)


def bind_alert(text: str, binder: Binder, registry: Registry, allow: Collection[str]) -> dict[str, ConditionV1]:
    """Map each name between braces in an alert to its reading. A group's name maps to a `list` of readings."""
    bound = {}
    for typed, found in _look_up(text, binder):
        if isinstance(found, Refusal):
            if found.cause is Cause.NOT_PERMITTED:  # the reading is secret
                raise found
            continue
        members = found.readings if isinstance(found, Members) else (found,)
        for key in (*(member.key for member in members), *_derived_from(typed, binder)):
            _refuse_private(typed, key, binder.layout, registry, allow)
        nodes = tuple(_node(member, slug(typed.rpartition(".")[2])) for member in members)
        bound[typed] = ConditionV1("list", nodes) if isinstance(found, Members) else nodes[0]
    return bound


def unbound_names(text: str, binder: Binder) -> Iterator[str]:
    """A warning for each pair of braces that looks like a reading and is none."""
    for typed, found in _look_up(text, binder):
        if isinstance(found, Refusal):
            yield f"{{{typed}}} in its alert stays as typed: {found.details[0]}"


def _look_up(text: str, binder: Binder) -> Iterator[tuple[str, ResolvedReading | Members | Refusal]]:
    for typed in dict.fromkeys(_BRACES.findall(text)):
        if _SUM.search(typed):
            advice = "braces take one reading; give a sum a name, with is in [house.NAME]"
            yield typed, Refusal(Cause.UNKNOWN_NAME, advice)
            continue
        name = ".".join(path_of(typed))
        if name.startswith(f"{SCENE}.") and name in binder.layout.declared_names.conditions:
            yield typed, Refusal(Cause.UNKNOWN_NAME, "a scene is no reading")
            continue
        if not _NAME.fullmatch(typed):
            continue
        try:
            yield typed, binder.find(name)
        except Refusal as refusal:
            yield typed, refusal


def _derived_from(typed: str, binder: Binder) -> tuple[ReadingKey, ...]:
    """Return the readings behind a derived one, since it is as private as they are."""
    name = ".".join(path_of(typed))
    declared = name in binder.layout.declared_names.conditions
    return binder.value(ConditionV1("name", value=name, text=name)).reads() if declared else ()


def _refuse_private(typed: str, key: ReadingKey, layout: Layout, registry: Registry, allow: Collection[str]) -> None:
    entity = layout.entity(key[0])
    privacy = registry.privacy(entity, key[1]) if entity and key[1] != AVAILABLE else None
    if privacy in _GUARDED and privacy not in allow:
        advice = f'a message leaves the house, so add allow = ["{privacy}"] to send it'
        raise Refusal(Cause.NOT_PERMITTED, f"{typed.strip()} is {privacy}; {advice}")


def _node(named: ResolvedReading, word: str) -> ConditionV1:
    read = ConditionV1("read", entity_id=named.key[0], property=named.key[1], text=word)
    return ConditionV1("not", (read,), text=word) if named.negated else read


def with_contacts_named(node: ConditionV1, layout: Layout) -> ConditionV1:
    """Turn a reading such as `house.windows.open` into the list of the windows that there are now."""
    if node.op != "read" or not (node.entity_id.startswith(AREA) and node.property.endswith(".open")):
        return node
    derived = layout.area(node.entity_id).derived.get(node.property)
    members = derived.members if derived else ()
    return ConditionV1("list", tuple(ConditionV1("read", entity_id=id, property=name) for id, name in members))


Reader = Callable[[ReadingKey], tuple[Value, PropertySpec | None]]


def filled(
    text: str, values: Mapping[str, ConditionV1], labels: Mapping[str, str], read: Reader, name_of: Callable[[str], str]
) -> str:
    """Fill in the braces in an alert's text.

    `labels` are for words such as `{area}`. It takes one pass, so braces in a device's own text stay as they are.
    """

    def fill(braces: re.Match[str]) -> str:
        node = values.get(braces[1])
        if node is None:
            return labels.get(braces[1].strip().lower(), braces[0])
        return _of_group(node, read, name_of) if node.op == "list" else _in_words(node, read)

    return _cut(_BRACES.sub(fill, text), MAX_FILLED)


def _of_group(group: ConditionV1, read: Reader, name_of: Callable[[str], str]) -> str:
    """List the members for which the reading is true, or else each member with its value."""
    parts = []
    for member in group.args:
        name = name_of(member.reads()[0][0])
        (value, _) = _value(member, read)
        if value is not False:
            parts.append(name if value is True else f"{name} ({_in_words(member, read)})")
    return listing(parts, 8) or "none"


def _value(node: ConditionV1, read: Reader) -> tuple[Value, PropertySpec | None]:
    value, spec = read(node.reads()[0])
    return (not value if node.op == "not" and value is not None else value), spec


def _in_words(node: ConditionV1, read: Reader) -> str:
    value, spec = _value(node, read)
    if value is None:
        return "unknown"
    if isinstance(value, bool):
        words = (node.text, _OPPOSITE[node.text]) if node.text in _OPPOSITE else ("yes", "no")
        return words[not value]
    if isinstance(value, str) and node.reads() == (("time", "date"),):
        return f"{int(value[3:])} {calendar.month_name[int(value[:2])]}"
    if isinstance(value, str) and node.reads() == (("time", "weekday"),):
        return calendar.day_name[DAYS.index(value)]
    if isinstance(value, str):
        return _one_line(value) or "none"
    if spec and spec.kind in (ValueKind.CLOCK, ValueKind.TIME_OF_DAY):
        return str(presentable(value, spec))[:5]
    unit = spec.unit if spec else None
    decimals = _DECIMALS.get(unit or "", 3 if abs(value) < 1 else 2 if abs(value) < 100 else 1)
    return spell(round(value, decimals) + 0, unit and _one_line(unit))  # adding 0 takes the sign off -0.0


def _one_line(text: str) -> str:
    return _cut(" ".join("".join(sign if sign.isprintable() else " " for sign in text).split()), MAX_VALUE)


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
