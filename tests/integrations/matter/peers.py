"""From inside a fresh network namespace: a real Matter Server here, and matter.js devices at the end of a cable."""

import contextlib
import json
import shlex
import socket
import subprocess
import sys
from pathlib import Path

from tests.support.daemon import eventually
from tests.support.two_networks import ip, require_isolation

INSTALLED = Path(sys.prefix, "matter")
NODE = Path(sys.prefix, "zigbee2mqtt/node/bin/node")
PORT = 5580
# The server's library insists on /data, so it gets a root folder of its own that has one.
WITH_DATA = """
set -e
mount -t tmpfs none "$0"
for each in /*; do
    if [ -L "$each" ]; then cp -P "$each" "$0"
    elif [ -d "$each" ] && [ "$each" != /data ]; then mkdir "$0$each"; mount --rbind "$each" "$0$each"; fi
done
mkdir "$0/data"
exec unshare --root "$0" "$@"
"""


@contextlib.contextmanager
def other_machine():
    """Gives the words that run a command there."""
    require_isolation()
    with subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE) as holder:
        eventually(lambda: Path(f"/proc/{holder.pid}/ns/net").readlink() != Path("/proc/self/ns/net").readlink())
        there = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
        ip(f"link add eth0 type veth peer name eth0 netns {holder.pid}")
        for number, where in enumerate(([], there), 1):
            for words in f"10.77.0.{number}/24", f"fd77::{number}/64 nodad", f"fe80::{number}/64 nodad":
                ip(f"addr add {words} dev eth0", *where)
            for words in "eth0 addrgenmode none", "eth0 up", "lo up":
                ip(f"link set {words}", *where)
        yield there


class Peer:
    process = None

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class Server(Peer):
    def __init__(self, folder):
        self.folder = folder
        for name in "roots", "root", "server":
            (folder / name).mkdir()
        (folder / "roots/.version").write_text("1")  # so that it takes them for fresh

    def start(self):
        options = "--listen-address 127.0.0.1 --primary-interface eth0 --storage-path {0}/server "
        options += "--paa-root-cert-dir {0}/roots --ota-provider-dir {0}/server/updates"
        command = [INSTALLED / "python/bin/matter-server", *shlex.split(options.format(shlex.quote(str(self.folder))))]
        with (self.folder / "server.log").open("a") as log:
            self.process = subprocess.Popen(
                ["unshare", "--mount", "sh", "-c", WITH_DATA, self.folder / "root", *command],
                env={"PATH": "/usr/bin:/bin", "LD_LIBRARY_PATH": str(INSTALLED / "python/lib")},
                stdout=log,
                stderr=log,
            )
        eventually(self._listens)

    def _listens(self):
        assert self.process.poll() is None, (self.folder / "server.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", PORT)) == 0


class Devices(Peer):
    def __init__(self, folder, there, kind):
        script = folder / f"{kind}.mjs"  # beside the library, where Node looks for it
        script.write_text(Path(__file__).with_name("devices.mjs").read_text())
        if not (folder / "node_modules").exists():
            (folder / "node_modules").symlink_to(INSTALLED / "node_modules")
        self._command = [*there, NODE, script, kind, folder]

    def spawn(self):
        self.process = subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def started(self):
        """Its pairing codes, and whether it came up dark."""
        return json.loads(self.process.stdout.readline())

    def state(self, endpoint, changes=None):
        print(json.dumps([endpoint, changes]), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())
