"""The real `engine` command, in processes of its own."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

from hub import places

QUIET = "[web]\nport = 0\n[discovery]\nenabled = false\n"
_CONNECTING = threading.Lock()  # `places.connect` changes the working directory, which all threads share
NO_BROKER = "[mqtt]\nenabled = false\n"


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def install_dials(target):
    """Install the test plugin as pip does any, into a folder for PYTHONPATH."""
    source = Path(__file__).parent / "dials"
    options = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True, capture_output=True)
    return {"PYTHONPATH": str(target)}


def install_package(source, entry, target):
    """Copy a plugin's package into a folder for PYTHONPATH, with the record that pip would write. Returns the copy."""
    name = source.name
    (record := target / f"{name}-1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    (record / "entry_points.txt").write_text(f"[engine.plugins]\n{name} = {name}:{entry}\n")
    return shutil.copytree(source, target / name)


class Daemon:
    """Use it as a context manager."""

    def __init__(self, directory, settings=NO_BROKER, env=None, program=None):
        self.directory, self.process = Path(directory), None
        self.program = program or Path(sys.executable).with_name("engine")
        self.env = os.environ | {"ENGINE_DIR": str(directory)} | (env or {})
        (self.directory / "goals").mkdir(parents=True, exist_ok=True)
        (self.directory / "engine.toml").write_text(QUIET + textwrap.dedent(settings))

    def engine(self, *arguments, status=0, input=None):
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            env=self.env,
            cwd=self.directory,
            capture_output=True,
            text=True,
            input=input,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr if status else done.stdout

    def json(self, *arguments):
        return json.loads(self.engine(*arguments, "--json"))

    def ask(self, operation, **arguments):
        """What the command line asks, without the wait for a new process. None while the hub does not answer."""
        with socket.socket(socket.AF_UNIX) as client:
            try:
                with _CONNECTING:
                    places.connect(client, places.state_dir(self.directory))
                client.sendall(json.dumps({"operation": operation, "arguments": arguments}).encode() + b"\n")
                return json.loads(client.makefile("rb").readline()).get("result")
            except (OSError, ValueError):
                return None

    def status(self, goal):
        return next((each["status"] for each in self.ask("status")["goals"] if each["id"] == goal), None)

    def activate(self, goals):
        """Waits until the hub has met the devices."""
        (self.directory / "goals/goals.toml").write_text(textwrap.dedent(goals))
        eventually(lambda: self.ask("setup", activate=True))

    def spawn(self, **env):
        with (self.directory / "hub.log").open("a") as log:
            self.process = subprocess.Popen(
                [self.program, "run"], env=self.env | env, cwd=self.directory, stdout=log, stderr=log
            )

    def start(self, **env):
        self.spawn(**env)
        eventually(lambda: self.process.poll() is not None or self.ask("status"))
        assert self.process.poll() is None, self.log

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)

    def kill(self):
        self.stop(signal.SIGKILL)

    @property
    def log(self):
        return (self.directory / "hub.log").read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process:
            self.kill()
