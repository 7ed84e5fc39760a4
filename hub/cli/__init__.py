"""The command line: a thin face. A command that only asks the running hub loads none of the hub."""

from hub.cli import hubs
from hub.cli.base import engine

__all__ = ["engine", "hubs", "main"]


def main() -> None:
    engine(prog_name="engine")
