"""An emulated board with the image on its card. It can reach no network; three of its ports are on loopback."""

import contextlib
import mmap
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

SOURCE = Path(__file__).parents[2]
BUILD = Path(os.environ.get("BUILD", SOURCE / "build/image"))
DIST = Path(os.environ.get("DIST", SOURCE / "dist"))
PATIENCE = 1200  # emulation on a busy machine is very slow

_T = TypeVar("_T")


def run(*command: object, **options: object) -> str:
    ran = subprocess.run(list(map(str, command)), capture_output=True, text=True, errors="replace", **options)
    assert ran.returncode == 0, f"{command} ended with {ran.returncode}:\n{ran.stdout}{ran.stderr}"
    return ran.stdout


def until(what: str, look: Callable[[], _T], seconds: float = PATIENCE) -> _T:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if seen := look():
                return seen
        time.sleep(2)
    raise AssertionError(f"waited {seconds} s in vain until {what}")


def _free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Board:
    def __init__(self, model: str, folder: Path, mebibytes: int) -> None:
        self.model, self.folder, self.mebibytes = model, folder, mebibytes
        self.card, self.console, self.key = folder / "card.img", folder / "console.log", folder / "id_ed25519"
        self.stick = folder / "stick.img"
        self.http_port, self.mqtt_port, self.ssh_port = _free_ports(3)
        self.starts = 0
        """How often it should have started so far."""
        self._qemu: subprocess.Popen[bytes] | None = None

    def flash(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        run("sha256sum", "--check", "engine-hub.img.xz.sha256", cwd=DIST)
        with self.card.open("wb") as card:
            subprocess.run(["xz", "-dc", "--threads=0", DIST / "engine-hub.img.xz"], stdout=card, check=True)
        os.truncate(self.card, 4 * 2**30)
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "owner", "-f", self.key)

    def read_from_card(self, name: str) -> str:
        return run("mtype", "-i", f"{self.card}@@4M", f"::{name}")

    def write_to_card(self, name: str, text: str) -> None:
        """As Notepad saves it."""
        (self.folder / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
        run("mcopy", "-o", "-i", f"{self.card}@@4M", self.folder / name, "::")

    def boot_partition(self) -> bytes:
        with self.card.open("rb") as card:
            card.seek(4 * 2**20)
            return card.read(128 * 2**20)

    def data_holds(self, text: bytes) -> bool:
        with self.card.open("rb") as card, mmap.mmap(card.fileno(), 0, prot=mmap.PROT_READ) as content:
            return content.find(text, 2692 * 2**20) >= 0

    def power_on(self) -> None:
        self.starts += 1
        ports = (self.http_port, 80), (self.mqtt_port, 1883), (self.ssh_port, 22)
        forwards = ",".join(f"hostfwd=tcp:127.0.0.1:{outer}-:{inner}" for outer, inner in ports)
        command = ["qemu-system-aarch64", "-display", "none", "-netdev", f"user,id=lan,restrict=on,{forwards}"]
        command += ["-chardev", f"file,id=console,append=on,path={self.console}", *self._hardware()]
        self._qemu = subprocess.Popen([*command, "-monitor", "stdio"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)

    def plug_in_stick(self, file: Path) -> None:
        """With this file on it. The stick stays in from then on."""
        run("mkfs.vfat", "-F", "32", "-n", "ENGINE", "-C", self.stick, 2**20)
        run("mcopy", "-i", self.stick, file, "::")
        self._tell_qemu(f"drive_add 0 {self._stick_drive()}", "device_add usb-storage,drive=stick")

    def plug_in_serial(self, port: int) -> None:
        """A USB serial adapter with an FTDI chip, whose other end is this port on loopback."""
        line = f"chardev-add socket,id=line,host=127.0.0.1,port={port},nodelay=on"
        self._tell_qemu(line, "device_add usb-serial,id=adapter,chardev=line,serial=ZIGBEE")

    def pull_serial(self) -> None:
        self._tell_qemu("device_del adapter")
        until("the adapter is gone", lambda: not self.ssh("ls /dev/ttyUSB* 2>/dev/null || true"))
        self._tell_qemu("chardev-remove line")

    def _tell_qemu(self, *commands: str) -> None:
        assert self._qemu and self._qemu.stdin
        self._qemu.stdin.write("".join(f"{command}\n" for command in commands).encode())
        self._qemu.stdin.flush()

    def _stick_drive(self) -> str:
        return f"file={self.stick},format=raw,if=none,id=stick"

    def _hardware(self) -> Iterator[str]:
        if self.model == "raspi3b":  # QEMU stands in for the Pi's firmware, which would load these two
            for option, name in ("-kernel", "u-boot.bin"), ("-dtb", "bcm2837-rpi-3-b.dtb"):
                run("mcopy", "-o", "-i", f"{self.card}@@4M", f"::{name}", self.folder)
                yield from (option, str(self.folder / name))
            # QEMU's model of the Pi's watchdog has no timer: it resets the board as soon as it is armed.
            run("fdtput", "-t", "s", self.folder / name, "/soc/watchdog@7e100000", "status", "disabled")
            yield from ("-M", "raspi3b", "-serial", "null", "-serial", "chardev:console")
            # It has no network: this kernel finds no device on QEMU's model of the Pi's USB controller.
            yield from ("-drive", f"file={self.card},format=raw,if=sd")
        else:  # a Pi 3's processor, and a clock that does not know the date
            machine = "-M", "virt", "-cpu", "cortex-a53", "-m", str(self.mebibytes)
            machine += "-bios", str(BUILD / "board/usr/lib/u-boot/qemu_arm64/u-boot.bin")
            tree = self.folder / "virt.dtb"  # as in the card's trees, U-Boot is told not to wait for a key
            run("qemu-system-aarch64", *machine, "-nodefaults", "-display", "none", "-M", f"dumpdtb={tree}")
            run("fdtput", "--auto-path", "--type", "i", tree, "/config", "bootdelay", "--", "-2")
            yield from (*machine, "-dtb", str(tree))
            # Its clock counts instructions, 500 million a second, so a busy host trips no watchdog or time limit in it.
            yield from ("-icount", "shift=1")
            yield from ("-rtc", "base=2000-01-01")
            yield from ("-serial", "chardev:console", "-device", "i6300esb")
            yield from ("-drive", f"file={self.card},format=raw,if=virtio")
            yield from ("-device", "virtio-net-pci,netdev=lan,romfile=", "-device", "qemu-xhci")
            if self.stick.exists():
                yield from ("-drive", self._stick_drive(), "-device", "usb-storage,drive=stick")

    def cut_power(self) -> None:
        if self._qemu:
            self._qemu.kill()
            self._qemu.communicate()
            self._qemu = None

    def slots_started(self) -> str:
        """The letter of each slot that U-Boot has started, in order."""
        lines = self.console.read_text(errors="replace").splitlines()
        return "".join(line.strip()[-1] for line in lines if line.startswith("Starting slot "))

    def save_journal(self) -> None:
        """As far as the board still answers."""
        with (self.folder / "journal.log").open("wb") as log, contextlib.suppress(subprocess.TimeoutExpired):
            command = self.ssh_command("127.0.0.1", "journalctl --output=short-monotonic")
            subprocess.run(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, timeout=120)

    def ssh_command(self, *words: str) -> list[str]:
        options = {
            "IdentityFile": self.key,
            "IdentitiesOnly": "yes",
            "BatchMode": "yes",
            "UserKnownHostsFile": self.folder / "known_hosts",
            "StrictHostKeyChecking": "accept-new",  # so a host key that changed fails the test
            "LogLevel": "ERROR",
            "ServerAliveInterval": PATIENCE // 4,
        }
        login = ["-F", "none", "-p", str(self.ssh_port), "-l", "engine"]
        return ["ssh", *login, *(f"-o{name}={value}" for name, value in options.items()), *words]

    def ssh(self, command: str, **options: object) -> str:
        options = options or {"stdin": subprocess.DEVNULL}
        return run(*self.ssh_command("127.0.0.1", command), timeout=PATIENCE, **options).rstrip()
