"""The command line. Its exit statuses and the form of its refusals are those of `engine`."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from engine_sdk import ContractError, canonical_data
from engine_sdk.tool import scaffold
from engine_sdk.tool.checks import CheckResult, run_checks
from engine_sdk.tool.project import Project, find_project
from engine_sdk.tool.trial import TRIAL_NAME, read_trial

_STATUSES = {"INVALID_FILE": 3, "CONFLICT": 9, "INVALID_VALUE": 10, "UNHEALTHY": 12}
_ROLES = (
    *("world_providers", "controllers", "executors", "effect_oracles", "specialists", "vocabularies"),
    *("lifecycle_observers", "experience_providers", "routine_compilers", "goal_template_compilers", "implements"),
)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        status: int = arguments.run(arguments)
    except ContractError as error:
        return _refuse("INVALID_FILE", str(error))
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="engine-plugin", description="Start and check a plugin for Engine Hub.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    init = commands.add_parser("init", help="Write a new plugin that works as it stands.")
    init.add_argument("name", help="Such as my-world.")
    init.add_argument("--template", choices=scaffold.TEMPLATES, default="world", help="Default: world.")
    init.add_argument("--destination", type=Path, metavar="DIR", help="An empty or new folder. Default: ./NAME.")
    init.set_defaults(run=_init)
    validate = commands.add_parser("validate", help="List every fault in the manifest. Runs none of the plugin.")
    inspect = commands.add_parser("inspect", help="Show what the manifest declares. Runs none of the plugin.")
    inspect.add_argument("--json", action="store_true", help="Print JSON, for scripts.")
    test = commands.add_parser("test", help="Run the plugin, and check how it behaves.")
    test.add_argument("--trial", type=Path, metavar="FILE", help=f"Default: {TRIAL_NAME} beside the manifest.")
    for command, run in (validate, _validate), (inspect, _inspect), (test, _test):
        command.add_argument("path", nargs="?", type=Path, default=Path(), help="The project, package or manifest.")
        command.set_defaults(run=run)
    return parser


def _init(arguments: argparse.Namespace) -> int:
    try:
        folder = scaffold.write(arguments.name, arguments.template, arguments.destination)
    except ContractError as error:
        return _refuse("INVALID_VALUE", str(error))
    except OSError as error:
        return _refuse("CONFLICT", f"{error.filename}: {error.strerror}")
    _say(f"Wrote {folder}. Its README.md says what to do next.")
    return 0


def _validate(arguments: argparse.Namespace) -> int:
    project = find_project(arguments.path)
    _say(f"No mistakes in {project.manifest_file}, the manifest of {project.manifest.id}.")
    return 0


def _inspect(arguments: argparse.Namespace) -> int:
    project = find_project(arguments.path)
    if arguments.json:
        manifest = project.manifest
        whole = {"name": project.name, "fingerprint": manifest.fingerprint, "manifest": canonical_data(manifest)}
        print(json.dumps(whole, indent=2))
    else:
        _describe(project)
    return 0


def _describe(project: Project) -> None:
    manifest = project.manifest
    families = []
    for spec in manifest.capability_families:
        repeating = "idempotent" if spec.idempotent else "not idempotent"
        families.append(f"{spec.family} ({spec.invocation_mode}, risk {spec.risk_class}, {repeating})")
    lists = ("goal_templates", "autonomy_strategies", "preferences", "routines")
    rows = {
        "contract": [manifest.contract_version],
        "turned on by": ["itself" if manifest.autostart else f"[{project.name}] in engine.toml"],
        "settings": list(manifest.settings_schema.get("properties", ())),
        **{name: getattr(manifest, name) for name in _ROLES},
        "families": families,
        **{name: [spec.id for spec in getattr(manifest, name)] for name in lists},
        "needs": [f"{name}: {what}" for name, what in manifest.needs.items()],
        "fingerprint": [manifest.fingerprint],
    }
    _say(f"{manifest.id} {manifest.version}: {manifest.description}")
    for label, values in rows.items():
        for index, value in enumerate(values):
            _say(f"  {'' if index else label.replace('_', ' '):<25}{value}")


def _test(arguments: argparse.Namespace) -> int:
    project = find_project(arguments.path)
    beside = project.manifest_file.with_name(TRIAL_NAME)
    trial = read_trial(arguments.trial or beside) if arguments.trial or beside.exists() else None
    counts = dict.fromkeys(CheckResult, 0)
    failed = []
    for verdict in run_checks(project, trial):
        _say(f"{verdict.result:<10} {verdict.check}{f': {verdict.detail}' if verdict.detail else ''}")
        counts[verdict.result] += 1
        failed += [verdict.check] if verdict.result is CheckResult.FAILED else []
    _say(f"{project.manifest.id}: {', '.join(f'{count} {result.lower()}' for result, count in counts.items())}.")
    return _refuse("UNHEALTHY", f"it failed {', '.join(failed)}") if failed else 0


def _say(text: str) -> None:
    print(_printable(text), flush=True)


def _refuse(cause: str, details: str) -> int:
    for detail in details.split("\n"):
        print(f"engine-plugin: {cause}: {_printable(detail)}", file=sys.stderr)
    return _STATUSES[cause]


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
