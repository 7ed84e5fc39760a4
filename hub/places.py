"""Where things are in a hub's directory. The command line needs this without loading the rest."""

import contextlib
import os
import socket
from pathlib import Path

SETTINGS_NAME = "engine.toml"
BROKER_USER = "engine"
BROKER_SECRET = "mosquitto"
"""The login of the Mosquitto that the appliance runs, and the name of its file among the secrets."""
SOCKET_NAME = "engine.sock"
SERVICE_DIR = Path("/var/lib/engine-hub")
"""The hub's directory under engine.service."""


def is_service() -> bool:
    """This process is the hub that engine.service started."""
    return os.environ.get("STATE_DIRECTORY") == str(SERVICE_DIR)


def state_dir(hub_dir: Path) -> Path:
    return hub_dir / "state"


def listening_socket(folder: Path) -> socket.socket:
    """Call it with the store's lock held: it takes the place of a dead hub's socket."""
    (folder / SOCKET_NAME).unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    with contextlib.chdir(folder):  # a socket's address holds about a hundred bytes, and a path may be longer
        listener.bind(SOCKET_NAME)
    (folder / SOCKET_NAME).chmod(0o600)
    return listener


def connect(client: socket.socket, folder: Path) -> None:
    with contextlib.chdir(folder):
        client.connect(SOCKET_NAME)
