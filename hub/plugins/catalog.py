"""The installed plugins, known by their manifests alone, and which of them the settings turn on."""

import importlib.metadata
import importlib.util
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine_sdk import ContractError, PluginManifestV3, WorldPluginV2, load_static_manifest
from hub.errors import Cause, Refusal
from hub.plugins.schemas import Schema
from hub.settings import OWN_TABLES, Settings
from hub.toml_file import MAX_FAULTS, TomlFile
from hub.words import fold, suggestion

ENTRY_POINTS = "engine.plugins"
_UNQUOTED = ("number", "integer", "boolean")


@dataclass(frozen=True)
class InstalledPlugin:
    name: str
    """The name of its entry point, and of its table in the settings."""
    load: Callable[[], WorldPluginV2]
    manifest: PluginManifestV3 | None
    fault: str | None = None
    folder: Path | None = None
    """The one with its manifest."""


def installed_plugins() -> dict[str, InstalledPlugin]:
    points = importlib.metadata.entry_points(group=ENTRY_POINTS)
    return {fold(point.name): _read(point) for point in sorted(points, key=lambda point: point.name)}


def _read(point: importlib.metadata.EntryPoint) -> InstalledPlugin:
    name = fold(point.name)

    def load() -> WorldPluginV2:
        return point.load()()  # type: ignore[no-any-return]

    def stand_in() -> WorldPluginV2:
        from hub.plugins.process.plugin import ProcessPlugin

        return ProcessPlugin(name, f"{point.module}:{point.attr}", folder, manifest)

    try:
        module = importlib.util.find_spec(point.module)
        if module is None or module.origin is None:
            raise ContractError(f"there is no module {point.module}")
        folder = Path(module.origin).parent
        manifest = load_static_manifest(folder)
        return InstalledPlugin(name, stand_in if manifest.process else load, manifest, folder=folder)
    except Exception as error:  # finding a module imports the packages above it, which are anyone's code
        return InstalledPlugin(name, load, None, str(error))


def configured(settings: Settings, catalog: Mapping[str, InstalledPlugin]) -> dict[str, dict[str, Any]]:
    """The settings of each plugin that is to run, by its name."""
    file = settings.file
    faults = [
        file.fault([name], f"no plugin of this name is installed{suggestion(name, [*OWN_TABLES, *catalog])}")
        for name in [name for name in settings.plugins if name not in catalog][:MAX_FAULTS]
    ]
    chosen = {}
    for name, plugin in catalog.items():
        schema = plugin.manifest.settings_schema if plugin.manifest else {}
        table = {
            key: _folded(file, value, _part(schema, key), [name, key])
            for key, value in settings.plugins.get(name, {}).items()
        }
        enabled = table.pop("enabled", name in settings.plugins or bool(plugin.manifest and plugin.manifest.autostart))
        if not isinstance(enabled, bool):
            faults.append(file.fault([name, "enabled"], "must be true or false"))
        elif enabled:
            chosen[name] = table
            if plugin.manifest and name in settings.plugins:
                faults += _table_faults(settings, name, table, plugin.manifest.settings_schema)
    if faults:
        raise Refusal(Cause.INVALID_FILE, *faults)
    return chosen


def _folded(file: TomlFile, value: Any, schema: Mapping[str, Any], keys: list[str]) -> Any:
    """Keys that the schema names, in its spelling. Names that the owner chose stay as they are."""
    if isinstance(value, float) and not math.isfinite(value):  # nan passes any bound of a schema
        raise Refusal(Cause.INVALID_FILE, file.fault(keys, "must be a finite number"))
    if isinstance(value, list):
        items = schema.get("items") if isinstance(schema.get("items"), Mapping) else None
        return [_folded(file, member, items or {}, [*keys, str(index)]) for index, member in enumerate(value)]
    if not isinstance(value, dict):
        return value
    table = file.folded(value, keys) if "properties" in schema else value
    return {key: _folded(file, member, _part(schema, key), [*keys, key]) for key, member in table.items()}


def _part(schema: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    part = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
    return part if isinstance(part, Mapping) else {}


def _table_faults(settings: Settings, name: str, table: dict[str, Any], schema: Mapping[str, Any]) -> Iterator[str]:
    error = Schema(schema).fault(table)
    if error is None:
        return
    keys = [name, *error.path[1:]]
    if error.rule == "additionalProperties":
        valid = error.definition.get("properties", {})
        unknown = [key for key in error.value if key not in valid]
        yield from (settings.file.unknown_key([*keys, key], valid) for key in unknown[:MAX_FAULTS])
    elif error.rule == "maxProperties":
        yield settings.file.fault(keys, f"the hub takes at most {error.rule_definition} of these")
    else:
        quoted = error.rule == "type" and isinstance(error.value, str) and error.rule_definition in _UNQUOTED
        yield settings.file.fault(keys, error.message.removeprefix(f"{error.name} ") + ", with no quotes" * quoted)
