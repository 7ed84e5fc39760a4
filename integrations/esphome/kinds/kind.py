"""What all kinds share."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

from aioesphomeapi import APIClient, APIVersion, EntityInfo, EntityState

from engine_sdk import AVAILABLE, ContractError, PropertySpec, Value
from engine_sdk.properties import TEXT
from integrations.wire.errors import SHAPE_ERRORS

MAX_OPTIONS = 500
KINDS: dict[type[EntityInfo], type["EsphomeKind"]] = {}
"""Every subclass of `EsphomeKind` that names an `info_type`, by that type."""


class EsphomeKind(ABC):
    """One entity of a node. `describe` fills in what it has."""

    platform: ClassVar[str]
    """ESPHome's word for the kind."""
    info_type: ClassVar[type[EntityInfo]]
    """The record in which a node lists an entity of this kind."""
    state_type: ClassVar[type[EntityState] | None] = None
    has_state: ClassVar[bool] = True
    is_commanded: ClassVar[bool] = True

    def __init_subclass__(cls) -> None:
        if "info_type" in vars(cls):
            KINDS[cls.info_type] = cls

    def __init__(self, info: Any, version: APIVersion) -> None:
        self.info = info
        self.version = version
        self.entity_type = self.platform
        self.family = f"home.{self.platform}" if self.is_commanded else None
        self.properties: dict[str, PropertySpec] = {}
        self.limits: dict[str, tuple[float, float]] = {}
        self.attributes: dict[str, str] = {}
        self.is_secret = False
        self.is_assumed: bool = getattr(info, "assumed_state", False)
        """The node cannot tell its state, and reports what it last asked for."""
        self.state: Any = None
        """The latest."""
        named = getattr(info, "device_class", "")
        self.device_class: str = named if re.fullmatch(r"[a-z][a-z0-9_]{0,63}", named) and named != AVAILABLE else ""
        self.address: Mapping[str, Any] = {"key": info.key, "device_id": info.device_id}
        """The arguments that name it in a command."""
        self.describe()

    @abstractmethod
    def describe(self) -> None: ...

    def read(self, state: Any) -> Mapping[str, Value]:
        """Return the readings in a state. They may include properties that the entity does not have."""
        return {}

    def command(self, client: APIClient, parameters: Mapping[str, Any]) -> None:
        raise ContractError("it takes no commands")

    def take(self, state: EntityState) -> dict[str, Value]:
        """A value for each property. What is missing or makes no sense is None."""
        self.state = state
        try:
            values = {} if getattr(state, "missing_state", False) else self.read(state)
        except SHAPE_ERRORS:
            values = {}
        return {name: _finite(values.get(name)) for name in self.properties}

    def limit(self, name: str, least: float, most: float) -> None:
        if math.isfinite(least) and math.isfinite(most) and least < most:
            self.limits[name] = least, most

    def chosen(self, name: str, parameters: Mapping[str, Any]) -> str:
        """A node would ignore an option that it does not have."""
        if (option := str(parameters[name])) not in self.properties[name].options:
            raise ContractError(f"it has no {name.replace('_', ' ')} {option}")
        return option


def choice(options: Iterable[str]) -> PropertySpec:
    return replace(TEXT, options=tuple(dict.fromkeys(options))[:MAX_OPTIONS])


def short(number: float) -> float:
    """Round away the digits that come of widening the node's 32-bit number."""
    return float(f"{number:.7g}")


def percent(share: float) -> float:
    return round(share * 100, 1)


def _finite(value: Value) -> Value:
    return None if isinstance(value, float) and not math.isfinite(value) else value
