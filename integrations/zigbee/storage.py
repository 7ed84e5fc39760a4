"""The plugin's files. Several hold the network's key, so only the hub's user can read any of them."""

import contextlib
import json
import os
import shutil
import sqlite3
from pathlib import Path
from typing import Any

PRIVATE = 0o600


class Storage:
    """The plugin's files, which only the hub's user can read."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.database = folder / "devices.db"
        """zigpy's own: the devices, and what each last said."""
        self.network = folder / "network.json"
        """The network that the hub expects on its stick."""
        self.radio = folder / "radio.json"
        """How the stick was last spoken to, which saves a probe."""
        self.choices = folder / "choices.json"
        """Settings that zha holds for a device, such as a siren's tone."""

    def prepare(self) -> None:
        """SQLite gives its side files the mode of the database, so that is made here first."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.database.touch(PRIVATE)
        for file in filter(Path.is_file, self.folder.iterdir()):
            file.chmod(PRIVATE)

    def write(self, file: Path, data: dict[str, Any]) -> None:
        draft = file.with_suffix(".new")
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, PRIVATE), "w") as output:
            json.dump(data, output, indent=1)
            output.flush()
            os.fsync(output.fileno())
        draft.replace(file)

    def set_database_aside(self) -> None:
        for file in list(self.folder.glob(f"{self.database.name}*")):
            file.replace(file.with_name(f"damaged-{file.name}"))

    def copy_to(self, folder: Path) -> None:
        """Copy the plugin's files for a backup. This is safe while the database is being written."""
        for file in self.folder.glob("*.json"):
            shutil.copy(file, folder)
        if self.database.exists():
            copy = folder / self.database.name
            copy.touch(PRIVATE)
            with contextlib.closing(sqlite3.connect(self.database)) as database:
                database.execute("VACUUM INTO ?", [str(copy)])
