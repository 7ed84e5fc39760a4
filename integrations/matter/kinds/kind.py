"""What all kinds share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from engine_sdk import ContractError, PropertySpec, Role, Value
from engine_sdk.properties import TEXT
from integrations.matter.clusters import Attribute
from integrations.matter.node import MatterEndpoint


@dataclass(frozen=True, slots=True)
class Invoke:
    cluster: int
    name: str
    payload: Mapping[str, Any] = field(default_factory=dict)
    timed: bool = False
    """The device carries it out only if it arrives in time, as a lock demands."""


@dataclass(frozen=True, slots=True)
class Write:
    attribute: Attribute
    value: int | None


Order = Invoke | Write
BY_ATTRIBUTE: dict[Attribute, type["MatterKind"]] = {}
"""Every subclass of `MatterKind` that names a `found_by`, by that attribute."""


class MatterKind(ABC):
    """One entity on an endpoint. `describe` fills in what it has."""

    entity_type: str
    found_by: Attribute
    """An endpoint that has this attribute has an entity of this kind."""
    state: tuple[Attribute, ...] = ()
    """What to read in order to learn what came of a command."""
    is_commanded = True
    has_timer = False
    role = Role.MAIN
    name = ""
    """Without one it is what its device is for."""

    def __init_subclass__(cls) -> None:
        if "found_by" in vars(cls):
            BY_ATTRIBUTE[cls.found_by] = cls

    def __init__(self, endpoint: MatterEndpoint) -> None:
        self.endpoint = endpoint
        self.properties: dict[str, PropertySpec] = {}
        self.limits: dict[str, tuple[float, float]] = {}
        self.attributes: dict[str, str] = {}
        self.asked: dict[str, Any] = {}
        """The latest value of each parameter that it was sent."""
        self.describe()

    @property
    def key(self) -> str:
        """Return the word that tells the kinds of one endpoint apart. It is part of the entity's id."""
        return self.name.replace(" ", "_") or self.entity_type

    @abstractmethod
    def describe(self) -> None: ...

    def read(self) -> Mapping[str, Value]:
        """Return the endpoint's readings. They may include properties that the entity does not have."""
        return {}

    def orders(self, parameters: Mapping[str, Any]) -> Iterator[Order]:
        raise ContractError("it takes no commands")

    def values(self) -> dict[str, Value]:
        read = self.read()
        return {name: read.get(name) for name, spec in self.properties.items() if not spec.event}

    def limit(self, name: str, least: float | None, most: float | None) -> None:
        if least is not None and most is not None and least < most:
            self.limits[name] = least, most

    def chosen(self, name: str, parameters: Mapping[str, Any]) -> str:
        if (option := str(parameters[name])) not in self.properties[name].options:
            raise ContractError(f"it has no {name.replace('_', ' ')} {option}")
        return option


def choice(options: Iterable[str]) -> PropertySpec:
    return replace(TEXT, options=tuple(dict.fromkeys(options)))


def divided(number: float | None, by: float) -> float | None:
    return None if number is None else number / by


def word_for(number: int | None, words: Mapping[str, int]) -> str | None:
    return next((word for word, code in words.items() if code == number), None)
