"""A component is what one kind of entity means on the wire. It does no I/O."""

import ast
import contextlib
import dataclasses
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias, TypeVar

from engine_sdk import PropertySpec, Value, ValueKind
from engine_sdk.properties import LEVEL
from integrations.mqtt import templates
from integrations.mqtt.components.values import Parse
from integrations.mqtt.config import Config
from integrations.mqtt.payload import Publish, UnreadableError, tidy
from integrations.mqtt.templates import Pick

Parameters: TypeAlias = Mapping[str, Any]
Known: TypeAlias = Callable[[str], Value]
"""The value that a property was last said or assumed to have."""

_EMPTY: Mapping[str, Any] = MappingProxyType({})


class CommandRefusedError(Exception):
    """The device has no way to do this. The text is for the owner."""


class PropertySource(NamedTuple):
    """Where one property comes from."""

    topic: str
    property: str
    pick: Pick
    parse: Parse
    blank_counts: bool = False
    """Empty text is a value, where it usually is no news."""


@dataclass(frozen=True, slots=True)
class CommandTopic:
    """Where one kind of command goes."""

    topic: str
    template: str | None = None
    name: str = ""
    """The entity's, for the template."""

    @classmethod
    def of(cls, config: Config, topic_key: str, template_key: str = "") -> "CommandTopic | None":
        topic = config.topic(topic_key, wildcards=False)
        template = config.template(template_key)
        return cls(topic, template, config.text("name") if template else "") if topic else None


def send(outlet: CommandTopic | None, what: str, value: Any, **variables: Any) -> Publish:
    """The message that carries a value. `what` completes "it cannot ..."."""
    if outlet is None or value is None:
        raise CommandRefusedError(f"it cannot {what}")
    if outlet.template is None:
        return Publish(outlet.topic, str(value))
    try:
        text = templates.render(outlet.template, {"value": value, "name": outlet.name, **variables})
    except UnreadableError as error:
        raise CommandRefusedError(str(error)) from None
    if text is None:
        raise CommandRefusedError("its command template needs a value that the hub does not have")
    if text.startswith(("b'", 'b"')):  # how a template says that it means bytes
        with contextlib.suppress(ValueError, SyntaxError):
            if isinstance(raw := ast.literal_eval(text), bytes):
                return Publish(outlet.topic, raw)
    return Publish(outlet.topic, text)


@functools.lru_cache(maxsize=4096)
def _shared(*properties: tuple[str, PropertySpec]) -> Mapping[str, PropertySpec]:
    return dict(properties)


@functools.lru_cache(maxsize=1024)
def choice(options: tuple[str, ...]) -> PropertySpec:
    return PropertySpec(ValueKind.TEXT, options=tuple(map(tidy, options)))


def chosen(options: tuple[str, ...], wanted: str) -> str:
    """The device's own spelling of an option."""
    for option in options:
        if tidy(option) == wanted:
            return option
    raise CommandRefusedError(f"{wanted!r} is none of {', '.join(map(tidy, options))}")


def level(rounding: float) -> PropertySpec:
    """A percentage that the device may miss by this much."""
    return LEVEL if rounding <= LEVEL.tolerance else dataclasses.replace(LEVEL, tolerance=round(rounding, 2))


class Component:
    """One entity's properties, the topics that they are read from, and the messages that command it."""

    entity_type = ""
    family: str | None = None
    """None while it cannot be commanded."""
    properties: Mapping[str, PropertySpec] = _EMPTY
    sources: tuple[PropertySource, ...] = ()
    outlet: CommandTopic | None = None
    """Where its main command goes."""
    limits: Mapping[str, tuple[float, float]] = _EMPTY
    attributes: Mapping[str, Any] = _EMPTY
    private_topics: tuple[str, ...] = ()
    """Their messages may hold coordinates, and are neither shown nor stored."""
    has_timer = False
    optimistic = False
    """Assume that a command worked, even for a property that is reported."""
    toggles: str | None = None
    """The property whose two values are commanded by one and the same message."""
    resets_after: float | None = None
    """Seconds after which true falls back to false with no message."""

    def has(self, name: str, spec: PropertySpec) -> None:
        self.properties = _shared(*{**self.properties, name: spec}.items())

    def reads(
        self, name: str, spec: PropertySpec, topic: str | None, pick: Pick, parse: Parse, *, blank_counts: bool = False
    ) -> None:
        """Declare a property, and where it comes from if it does. Feeds on one topic run in this order."""
        self.has(name, spec)
        if topic:
            self.sources += (PropertySource(topic, name, pick, parse, blank_counts),)

    def command(self, parameters: Parameters, known: Known) -> list[Publish]:
        """The messages to send, in order. Raises `CommandRefusedError`."""
        raise CommandRefusedError("it is read-only")

    def outcome(self, parameters: Parameters) -> Mapping[str, Value]:
        """The state that a command leads to, if it works."""
        return parameters


_Builder = TypeVar("_Builder", bound=Callable[[Config], Component])
BUILDERS: dict[str, Callable[[Config], Component]] = {}
"""By the kind in a discovery topic, such as `light`, what makes its component."""


def builds(kind: str) -> Callable[[_Builder], _Builder]:
    """Mark the class or function that makes the component for discovery configs of this kind."""

    def register(builder: _Builder) -> _Builder:
        BUILDERS[kind] = builder
        return builder

    return register
