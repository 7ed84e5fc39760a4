"""Reading `engine-plugin.toml`."""

import dataclasses
import tomllib
import types
import typing
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any

from engine_sdk.autonomy import AutonomyStrategySpecV1
from engine_sdk.canonical import ContractError
from engine_sdk.capability import CapabilitySpecV2, PrivacyRule
from engine_sdk.flow_specs import FlowSpec, HintSpec, OperationSpec
from engine_sdk.learning import PreferenceSpecV1
from engine_sdk.manifest import CONTRACT_V3, MANIFEST_NAME, PluginManifestV3, ProcessSpec
from engine_sdk.manifest_rules import manifest_faults
from engine_sdk.meaning import DeviceKind
from engine_sdk.routine import RoutineTemplateSpecV1
from engine_sdk.template import GoalTemplateSpecV1

MAX_BYTES = 2**20
_LISTS: Mapping[str, type] = {
    "capability_families": CapabilitySpecV2,
    "device_kinds": DeviceKind,
    "preferences": PreferenceSpecV1,
    "routines": RoutineTemplateSpecV1,
    "observation_privacy": PrivacyRule,
    "flows": FlowSpec,
    "operations": OperationSpec,
    "hints": HintSpec,
    "autonomy_strategies": AutonomyStrategySpecV1,
    "goal_templates": GoalTemplateSpecV1,
}
_RENAMED = {"class": "privacy_class"}


def load_static_manifest(path: str | Path) -> PluginManifestV3:
    """Read and validate a manifest, given the file or its folder. The error lists every fault, one on a line."""
    file = Path(path) / MANIFEST_NAME if Path(path).is_dir() else Path(path)
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ValueError("it is larger than 1 MiB")
        document = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise ContractError(f"{file}: {error}") from error
    faults: list[str] = []
    manifest = _read(document, faults)
    requirements = manifest.process and manifest.process.requirements
    if requirements and not (file.parent / requirements).is_file():
        faults.append(f"process: there is no {requirements} beside it")
    if faults := [*faults, *manifest_faults(manifest)]:
        raise ContractError("\n".join(f"{file}: {fault}" for fault in faults))
    return manifest


def _read(document: dict[str, Any], faults: list[str]) -> PluginManifestV3:
    def table(name: str) -> dict[str, Any]:
        if isinstance(found := document.pop(name, {}), dict):
            return found
        faults.append(f"[{name}] must be a table")
        return {}

    def listed(name: str, kind: type) -> tuple[Any, ...]:
        entries = document.pop(name, [])
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            faults.append(f"write each of its {name} as a [[{name}]] table")
            return ()
        return tuple(_build(kind, entry, f"{name} {entry.get('id', '')}".strip(), faults) for entry in entries)

    has_autonomy = "autonomy" in document
    values = table("plugin") | table("declarations") | table("autonomy")
    values |= {f"store_{key}": value for key, value in table("store").items()}
    values |= {f"house_{key}": value for key, value in table("house").items()}
    values |= {"needs": table("needs"), "settings_schema": table("settings_schema")}
    process = _build(ProcessSpec, table("process"), "process", faults) if "process" in document else None
    if values.get("contract_version") == CONTRACT_V3 and not has_autonomy:
        faults.append("a v3 manifest needs an [autonomy] table, even an empty one")
    lists = {name: listed(name, kind) for name, kind in _LISTS.items()}
    faults += (f"unknown table [{name}]" for name in document)
    manifest: PluginManifestV3 = _build(PluginManifestV3, values, "plugin", faults)
    return dataclasses.replace(manifest, process=process, **lists)  # type: ignore[arg-type]


def _build(kind: type, values: Mapping[str, Any], where: str, faults: list[str]) -> Any:
    """What is missing is left empty, so that the remaining rules can still be tried."""
    fields = {field.name: field for field in dataclasses.fields(kind)}
    accepted = {}
    for key, value in values.items():
        name = _RENAMED.get(key, key)
        try:
            accepted[name] = _convert(fields[name].type, value)
        except KeyError:
            faults.append(f"{where}: unknown key {key}")
        except ValueError as error:
            faults.append(f"{where}: {key} {error}")
    required = [name for name, field in fields.items() if field.default is field.default_factory]
    given = {_RENAMED.get(key, key) for key in values}
    faults += (f"{where}: needs {name}" for name in required if name not in given)
    return kind(**dict.fromkeys(required, "") | accepted)


def _convert(annotation: Any, value: Any) -> Any:
    wanted = typing.get_origin(annotation) or annotation
    if wanted is tuple:
        if typing.get_args(annotation)[0] is not str:
            raise ValueError("goes in tables of its own")
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise ValueError("must be a list of strings")
        return tuple(value)
    if wanted is types.UnionType:
        raise ValueError("goes in a table of its own")
    if issubclass(wanted, StrEnum):
        if value not in list(wanted):
            raise ValueError(f"must be one of {', '.join(wanted)}")
        return wanted(value)
    if not isinstance(value, int | float if wanted is float else wanted) or isinstance(value, bool) != (wanted is bool):
        raise ValueError(f"must be of type {wanted.__name__}")
    return value
