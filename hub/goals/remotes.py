"""A remote as a goal. Its guard is one `press` node, and its effect one `keys` node that holds all it can do."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

from engine_sdk import ConditionV1, ContractError, EntityV1, GoalSpecV2, ReadingKey
from engine_sdk.remote import Control, Dial, Gesture, Intent, RemoteRules
from hub.plugins.hosted import PluginFault
from hub.plugins.registry import Registry
from hub.words import fold, suggestion
from hub.world.layout import Layout

_ACTION = "action"
_PRESSED = "pressed"
_LEVEL = "level"
PLAIN_PRESS = "press"  # the action of a button that names none
_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class PressSource:
    """A reading in which a remote's presses arrive."""

    key: ReadingKey
    prefix: str
    """The part's name, where the remote has a part for each key."""
    actions: tuple[str, ...]
    """Those that it is known to have."""
    level: ReadingKey | None = None
    """Where a slider says how far it was moved."""


@dataclass(frozen=True, slots=True)
class BoundRemote:
    """A remote's goal, taken apart and laid beside the house as it is now."""

    place: str
    """The id of its device, or of the one part that was named."""
    name: str
    button: str
    sources: tuple[PressSource, ...]
    only_when: ConditionV1 | None
    controlled: tuple[str, ...]
    keys: dict[str, tuple[ConditionV1, ...]]

    @property
    def actions(self) -> list[str]:
        return [source.prefix + action for source in self.sources for action in source.actions]


def remote_of(goal: GoalSpecV2, layout: Layout) -> BoundRemote | None:
    press = goal.when
    if press is None or press.op != "press" or goal.effect is None:
        return None
    nodes = goal.effect.condition.args
    controlled = (id for node in nodes if node.op != "key" for id, _ in node.reads() if id in goal.effect.entity_ids)
    return BoundRemote(
        place=press.entity_id,
        name=press.property,
        button=str(press.value or ""),
        sources=sources_of(press.entity_id, layout),
        only_when=press.args[0] if press.args else None,
        controlled=tuple(dict.fromkeys(controlled)),
        keys={str(node.value): node.args for node in nodes if node.op == "key"},
    )


def sources_of(place: str, layout: Layout) -> tuple[PressSource, ...]:
    """Find the readings in which a remote's presses arrive.

    They are looked up again as the house changes, since a remote may announce a key only once it is used.
    """
    parts = layout.part_names(place) if place in layout.devices else {"": layout.entities.get(place)}
    for name in _ACTION, _PRESSED:
        found = {
            label: part
            for label, part in parts.items()
            if part and name in part.properties and part.properties[name].event
            if name == _ACTION or not part.diagnostic or part.id == place
        }
        # A main part gathers the presses of the other parts, which would count twice.
        found = {label: part for label, part in found.items() if not part.name} or found
        if found:
            return tuple(
                PressSource(
                    (part.id, name),
                    f"{label}_" if len(found) > 1 else "",
                    tuple(map(fold, part.properties[name].options)) if name == _ACTION else (PLAIN_PRESS,),
                    (part.id, _LEVEL) if _LEVEL in part.properties else None,
                )
                for label, part in found.items()
            )
    return ()


def gesture_of(action: str, registry: Registry) -> Gesture:
    return next(_answers(registry, lambda rules: rules.gesture(action)), Gesture())


def control_of(entity: EntityV1, registry: Registry) -> Control | None:
    """Return how a remote controls the entity, without the dials that this entity lacks."""

    def if_present(dial: Dial | None) -> Dial | None:
        return dial if dial and dial.property in entity.properties and registry.setter(entity, dial.property) else None

    control = next(_answers(registry, lambda rules: rules.control(entity)), None)
    return control and replace(control, level=if_present(control.level), tone=if_present(control.tone))


def _answers(registry: Registry, ask: Callable[[RemoteRules], _T | None]) -> Iterator[_T]:
    for hosted, rules in registry.vocabulary.remotes:
        with contextlib.suppress(PluginFault, ContractError):
            if (answer := hosted.call(ask, rules)) is not None:
                yield answer


def _unknown_actions(goal: GoalSpecV2, layout: Layout) -> Iterator[str]:
    """Yield a warning for each action that a remote is not known to have, as in `key.action == "single"`."""
    tests = (node for condition in goal.conditions() for node in condition.walk() if node.op in ("==", "!=", "in"))
    for node in tests:
        for read, other in node.args, node.args[::-1]:
            entity = layout.entities.get(read.entity_id) if read.op == "read" else None
            spec = entity.properties.get(read.property) if entity else None
            if not (spec and spec.event and spec.options):
                continue
            for action in (descendant.value for descendant in other.walk() if descendant.op == "const"):
                if isinstance(action, str) and action not in spec.options:
                    name = read.text.rpartition(".")[0]
                    yield f"{name} is not known to have the action {action!r}{suggestion(action, spec.options)}"


def doubts_about(goal: GoalSpecV2, layout: Layout, registry: Registry) -> Iterator[str]:
    """What may be a mistake about a remote. None of it is sure, as a remote may have more than it has shown."""
    remote = remote_of(goal, layout)
    if remote is None:
        yield from _unknown_actions(goal, layout)
        return
    if not remote.sources:
        yield f"{remote.name} has announced no key yet; some remotes do so only when they are first pressed"
    known = {*remote.actions, *(action for source in remote.sources for action in source.actions)}
    for action in (action for action in remote.keys if action not in known):
        yield f"{remote.name} is not known to have the action {action!r}{suggestion(action, sorted(known))}"
    gestures = [gesture_of(action, registry) for action in remote.actions]
    buttons = sorted({gesture.button for gesture in gestures} - {""})
    if remote.button and gestures and remote.button not in buttons:
        yield f"{remote.name} is not known to have the button {remote.button!r}{suggestion(remote.button, buttons)}"
    if gestures and not remote.keys and all(gesture.intent is Intent.NOTHING for gesture in gestures):
        yield f"no known action of {remote.name} switches or dims; give it keys, such as {remote.actions[0]!r}"
