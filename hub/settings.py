"""`engine.toml`: the hub's own tables. Every other table belongs to the plugin of that name."""

import ipaddress
import os
import zoneinfo
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from hub.errors import Cause, Refusal
from hub.toml_file import Duration, StrictTable, TomlFile, read_text
from hub.words import fold, slug, suggestion

_ROLES = ("main", "setting", "diagnostic", "secret")


def _zone(typed: str) -> str:
    try:
        return zoneinfo.ZoneInfo(typed).key
    except (KeyError, ValueError, OSError):
        zones = zoneinfo.available_timezones()  # slow, so only for a name that is not exact
    if same := [zone for zone in zones if fold(zone) == fold(typed)]:
        return min(same)
    raise ValueError(f"unknown time zone {typed!r}{suggestion(typed, zones)}")


def _machine_zone() -> str:
    _, found, name = str(Path("/etc/localtime").resolve()).partition("/zoneinfo/")
    return name if found else "UTC"


def _name(typed: str) -> str:
    if not slug(typed):
        raise ValueError("a name needs a letter or a digit")
    return typed


def _host(typed: str) -> str:
    host = typed.strip().lower().strip("[]").removesuffix(".")
    if not host or "/" in host or " " in host or host.count(":") == 1:
        raise ValueError("give a name or an address alone, with no http:// and no port")
    return host if host.isascii() else host.encode("idna").decode()


Name = Annotated[str, AfterValidator(_name)]
Purpose = Literal[
    "heat", "cool", "humidify", "dry", "raise", "lower", "light", "valve", "garage", "siren", "window", "door"
]


class HomeSettings(StrictTable):
    timezone: Annotated[str, AfterValidator(_zone)] = Field(default_factory=_machine_zone)
    latitude: float | None = Field(None, ge=-90, le=90)
    longitude: float | None = Field(None, ge=-180, le=180)
    trust_clock: bool = True

    @model_validator(mode="after")
    def _whole_place(self) -> Self:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("give both latitude and longitude, or neither")
        return self


class WebSettings(StrictTable):
    host: Annotated[str, AfterValidator(_host)] = "127.0.0.1"
    port: int = Field(8420, ge=0, le=65535)
    names: tuple[Annotated[str, AfterValidator(_host)], ...] = Field((), max_length=100, fail_fast=True)
    """What else the hub is called, besides its addresses and the machine's name."""
    certificate_file: str | None = None
    key_file: str | None = None

    @model_validator(mode="after")
    def _whole_certificate(self) -> Self:
        if self.key_file and not self.certificate_file:
            raise ValueError("key_file needs a certificate_file")
        return self


def _ip_address(typed: str) -> str:
    return str(ipaddress.ip_address(typed))


class DiscoverySettings(StrictTable):
    enabled: bool = True
    interfaces: tuple[Annotated[str, AfterValidator(_ip_address)], ...] = Field((), max_length=100, fail_fast=True)


class LearningSettings(StrictTable):
    enabled: bool = True
    """Whether the hub notices habits."""


def _roles(typed: object) -> dict[str, str]:
    if not isinstance(typed, dict):
        raise ValueError('must give each part its role, as { boost = "main" }')
    roles = {slug(part): fold(str(role)) for part, role in typed.items()}
    if wrong := [role for role in roles.values() if role not in _ROLES]:
        raise ValueError(f"{wrong[0]!r} is none of {', '.join(_ROLES)}")
    return roles


class DeviceSettings(StrictTable):
    """The owner's word on one device."""

    name: Name | None = None
    area: Name | None = None
    does: Annotated[Purpose, BeforeValidator(lambda typed: fold(str(typed)))] | None = None
    min_on: Duration = 0
    min_off: Duration = 0
    max_on: Annotated[Duration, Field(gt=0)] | None = None
    silent_after: Annotated[Duration, Field(gt=0)] | None = None
    roles: Annotated[dict[str, str], BeforeValidator(_roles)] = Field(default={})
    """By part, its role, where the hub has it wrong."""

    @model_validator(mode="after")
    def _possible_run(self) -> Self:
        if self.max_on and self.max_on < self.min_on:
            raise ValueError("max_on is shorter than min_on")
        return self

    @property
    def limits_runs(self) -> bool:
        return bool(self.min_on or self.min_off or self.max_on)


@dataclass(frozen=True)
class Settings:
    file: TomlFile
    home: HomeSettings
    web: WebSettings
    discovery: DiscoverySettings
    learning: LearningSettings
    devices: Mapping[str, DeviceSettings]
    plugins: Mapping[str, Mapping[str, Any]]
    model: Mapping[str, Any]
    """Unchecked here, so that a hub with no model loads none of its code."""

    @property
    def names_a_model(self) -> bool:
        return bool(self.model) or any(os.environ.get(f"ENGINE_MODEL_{key}") for key in ("BASE_URL", "ID", "API_KEY"))


OWN_TABLES = ("home", "web", "discovery", "learning", "model", "devices")


def load_settings(path: Path) -> Settings:
    """A missing file is an empty one."""
    return parse_settings(TomlFile(str(path), read_text(path) if path.exists() else ""))


def parse_settings(file: TomlFile) -> Settings:
    tables = file.folded(file.parse(), [])
    home = file.validate(HomeSettings, tables.pop("home", {}), ["home"])
    web = file.validate(WebSettings, tables.pop("web", {}), ["web"])
    discovery = file.validate(DiscoverySettings, tables.pop("discovery", {}), ["discovery"])
    learning = file.validate(LearningSettings, tables.pop("learning", {}), ["learning"])
    model = file.folded(tables.pop("model", {}), ["model"])
    devices = {
        slug(name): file.validate(DeviceSettings, table, ["devices", name])
        for name, table in file.folded(tables.pop("devices", {}), ["devices"]).items()
    }
    taken: set[str] = set()
    for name, device in devices.items():
        given = slug(device.name or name)
        if given in taken:
            raise Refusal(Cause.INVALID_FILE, file.fault(["devices", name], "two devices are given this name"))
        taken.add(given)
    plugins = {name: file.folded(table, [name]) for name, table in tables.items()}
    return Settings(file, home, web, discovery, learning, devices, plugins, model)
