"""The command line: a thin face. A command that only asks the running hub loads none of the hub."""

from hub.cli import (
    access,
    alerts,
    assistants,
    autonomy,
    backups,
    change,
    devices,
    discovery,
    display,
    energy,
    flows,
    goals,
    household,
    hubs,
    learning,
    model,
    people,
    plans,
    records,
    state,
    system,
)
from hub.cli.base import engine

__all__ = [
    "access",
    "alerts",
    "assistants",
    "autonomy",
    "backups",
    "change",
    "devices",
    "discovery",
    "display",
    "energy",
    "flows",
    "goals",
    "household",
    "hubs",
    "learning",
    "main",
    "model",
    "people",
    "plans",
    "records",
    "state",
    "system",
]


def main() -> None:
    engine(prog_name="engine")
