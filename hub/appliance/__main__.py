"""What the appliance's units run, each by the name of a function here. It is no command for owners."""

import logging
import shutil
import socket
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from hub.appliance import card, places, slots, updates
from hub.appliance.machine import ApplianceSystem
from hub.control.settings_file import write_file
from hub.places import BROKER_USER, SERVICE_DIR

log = logging.getLogger(__name__)
machine = ApplianceSystem(places.SYSTEM_DIR, SERVICE_DIR)
BOOT_PARTITION = "/dev/engine/boot"


def _boot() -> updates.Boot:
    return updates.Boot.of(Path("/proc/cmdline").read_text())


def prepare() -> None:
    if update := slots.settle(machine, _boot(), updates.running_version()):
        log.info("%s", update.text)
    # From here on, a step that fails must keep neither the others nor the hub from starting.
    for step in machine.furnish, _read_card, _name_machine, admit_to_broker:
        try:
            step()
        except Exception:
            log.exception("The step %s failed", step.__name__)


def _read_card() -> None:
    """The partition is writable only while there is something to write: FAT does not survive power cuts well."""
    folder = tempfile.mkdtemp(dir=places.RUN_DIR)
    subprocess.run(["mount", "-t", "vfat", "-o", "ro,noatime", BOOT_PARTITION, folder], check=True)

    def make_writable() -> None:
        subprocess.run(["mount", "-o", "remount,rw", folder], check=True)

    try:
        for problem in card.take_choices(Path(folder), machine.apply, make_writable):
            log.warning("%s", problem)
    finally:
        subprocess.run(["umount", folder], check=True)


def _name_machine() -> None:
    socket.sethostname(machine.hostname())


def admit_to_broker() -> None:
    passwords = places.RUN_DIR / "mosquitto-passwords"
    write_file(passwords, f"{BROKER_USER}:{machine.broker_password()}\n", secret=True)
    subprocess.run(["mosquitto_passwd", "-U", passwords], check=True)
    shutil.chown(passwords, "mosquitto", "mosquitto")


def install() -> None:
    installed = slots.install(machine, places.INBOX, _boot())
    if update := updates.last_update(places.SYSTEM_DIR):
        log.info("%s", update.text)
    if installed:  # after a pause in which whoever is watching learns of it
        subprocess.run(
            ["systemd-run", "--quiet", "--on-active=10", "--timer-property=AccuracySec=1", "reboot"], check=True
        )


def proven() -> None:
    slots.settle(machine, replace(_boot(), on_trial=False), updates.running_version())


if __name__ == "__main__":
    logging.basicConfig(level="INFO", format="%(message)s")
    {action.__name__: action for action in (prepare, admit_to_broker, install, proven)}[sys.argv[1]]()
