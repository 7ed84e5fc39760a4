"""A real Mosquitto on a free loopback port, with its default limits."""

import asyncio
import atexit
import contextlib
import functools
import getpass
import itertools
import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

PORTS = range(22_000, 32_000)  # Linux gives out ports from 32768, to connections and to servers that ask for any
PORTS_OF_ONE_PROCESS = 100


@functools.cache
def _own_ports():
    """A block that no other test process uses. The name of a socket reserves it until this process ends."""
    mark = socket.socket(socket.AF_UNIX)
    atexit.register(mark.close)
    for first in PORTS[::PORTS_OF_ONE_PROCESS]:
        with contextlib.suppress(OSError):
            mark.bind(f"\0engine-test-ports-{first}")
            return itertools.cycle(range(first, first + PORTS_OF_ONE_PROCESS))
    raise AssertionError("other test processes have all the ports")


def free_port():
    """It stays free until the test uses it, and while a server on it restarts."""
    for port in itertools.islice(_own_ports(), PORTS_OF_ONE_PROCESS):
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise AssertionError("all ports of this test process are in use")


async def until(condition, seconds=10):
    """Wait for something that real sockets bring about, and return it."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        await asyncio.sleep(0.005)
    return result


def _program(name):
    found = shutil.which(name, path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))
    assert found, f"{name} is not installed"
    return found


class Mosquitto:
    """Use it as a context manager. It forgets retained messages when it stops.

    `login` is a user name and password. With `tls`, `certificate` is the file that a client must trust.
    """

    def __init__(self, folder, *, login=None, tls=False, options=()):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.certificate = self.folder / "broker.crt"
        self._process = None
        lines = [f"listener {self.port} 127.0.0.1", f"user {getpass.getuser()}", "set_tcp_nodelay true", *options]
        lines += self._passwords(*login) if login else ["allow_anonymous true"]
        lines += self._certify() if tls else []
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")

    def _passwords(self, username, password):
        file = self.folder / "passwords"
        subprocess.run([_program("mosquitto_passwd"), "-c", "-b", file, username, password], check=True)
        return [f"password_file {file}"]

    def _certify(self):
        key = self.folder / "broker.key"
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=broker"
        files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", self.certificate]
        subprocess.run([_program("openssl"), *request.split(), *files], check=True, capture_output=True)
        return [f"certfile {self.certificate}", f"keyfile {key}"]

    def start(self):
        log = self.folder / "mosquitto.log"
        with log.open("w") as output:
            command = [_program("mosquitto"), "-c", self.folder / "mosquitto.conf"]
            self._process = subprocess.Popen(command, stdout=output, stderr=output)
        deadline = time.monotonic() + 10
        while not self._listening():
            assert self._process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.005)

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def restart(self):
        self.stop()
        self.start()

    @contextlib.contextmanager
    def silent(self):
        """As behind a cut cable: connections stay open, and nothing is answered."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
