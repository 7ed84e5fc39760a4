"""What can be said of settings and goal files without a hub."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from engine_sdk import SettingsChecker
from hub.control.hub import Json
from hub.errors import Cause, Refusal
from hub.goals.files import ParsedGoal, goal_files, read_goals
from hub.goals.templates import checked_parameters
from hub.places import SETTINGS_NAME
from hub.plugins.catalog import configured, installed_plugins
from hub.settings import parse_settings
from hub.toml_file import TomlFile, read_text


def is_settings(path: Path) -> bool:
    return path.name.lower() == SETTINGS_NAME


def check(directory: Path, paths: Sequence[Path]) -> Json:
    """Check the given files, or all of the directory's if there are none. A refusal lists every fault."""
    if not paths and not directory.is_dir():
        raise Refusal(Cause.INVALID_FILE, f"{directory}: there is no such directory")
    own = [path for path in [directory / SETTINGS_NAME] if path.exists()]
    settings = [path for path in paths if is_settings(path)] if paths else own
    faults: list[str] = []
    for path in settings:
        try:
            faults += _settings_faults(path)
        except Refusal as refusal:
            faults += refusal.details
    try:
        named = [TomlFile(str(path), read_text(path)) for path in dict.fromkeys(paths) if not is_settings(path)]
        files = named if paths else goal_files(directory)
        parsed_goals = read_goals(files)
        faults += _template_faults([parsed for parsed in parsed_goals if parsed.text.template])
    except Refusal as refusal:
        faults += refusal.details
    if faults:
        raise Refusal(Cause.INVALID_FILE, *faults)
    return {
        "files": [*map(str, settings), *(file.name for file in files)],
        "goals": [parsed.id for parsed in parsed_goals],
    }


def _settings_faults(path: Path) -> Iterator[str]:
    settings = parse_settings(TomlFile(str(path), read_text(path)))
    catalog = installed_plugins()
    for name, table in configured(settings, catalog).items():
        try:
            if name in settings.plugins and isinstance(plugin := catalog[name].load(), SettingsChecker):
                plugin.check_settings(table, path.parent)
        except Exception as error:  # loading a plugin runs its code
            yield settings.file.fault([name], str(error))
    if settings.names_a_model:
        from hub.brains.model.settings import endpoint_of

        endpoint_of(settings, path.parent)


def _template_faults(parsed_goals: Sequence[ParsedGoal]) -> Iterator[str]:
    manifests = [plugin.manifest for plugin in installed_plugins().values() if plugin.manifest] if parsed_goals else []
    specs = {template.id: template for manifest in manifests for template in manifest.goal_templates}
    for parsed in parsed_goals:
        try:
            checked_parameters(parsed, specs)
        except Refusal as refusal:
            yield from refusal.details
