"""`engine-trial.toml`: the settings and the command with which a plugin may be tried."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from engine_sdk import ContractError
from engine_sdk.tool.project import read_toml

TRIAL_NAME = "engine-trial.toml"
_KINDS = {"settings": dict, "entity": str, "family": str, "parameters": dict, "undo": dict}
_COMMAND = ("entity", "family", "parameters")


@dataclass(frozen=True)
class Trial:
    """What `engine-trial.toml` says."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    entity: str = ""
    family: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    undo: Mapping[str, Any] = field(default_factory=dict)
    """Sent ahead of each check, for a device that keeps its state from one to the next."""


def read_trial(file: Path) -> Trial:
    given = read_toml(file)
    faults = [f"unknown key {key}" for key in given if key not in _KINDS]
    faults += (
        f"{key} must be {'a table' if kind is dict else 'text'}"
        for key, kind in _KINDS.items()
        if key in given and not isinstance(given[key], kind)
    )
    if given.keys() & {*_COMMAND, "undo"}:
        faults += (f"a command needs {key}" for key in _COMMAND if key not in given)
    if faults:
        raise ContractError("\n".join(f"{file}: {fault}" for fault in faults))
    return Trial(**given)
