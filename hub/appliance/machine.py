"""What root keeps of the appliance on the data partition, and how it sets up the hub's directory."""

import contextlib
import os
import secrets
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hub.appliance.choices import Choices, wifi_network
from hub.appliance.places import CLAIM_OPEN
from hub.control.accounts.access import Access
from hub.control.settings_file import SECRETS, write_file, write_secret
from hub.errors import Refusal
from hub.places import BROKER_SECRET, BROKER_USER, SETTINGS_NAME, state_dir

FIRST_SETTINGS = f"""\
[home]
trust_clock = false  # a Pi has no clock battery, so the time of day is unknown until it is set

[web]
host = "0.0.0.0"
port = 80

[mqtt]  # the appliance's Mosquitto; devices log in with the same name and password
host = "127.0.0.1"
username = "{BROKER_USER}"
password_file = "{SECRETS}/{BROKER_SECRET}"
"""


@dataclass(frozen=True)
class ApplianceSystem:
    """The appliance's system settings on the data partition, and the set-up of the hub's directory."""

    system_dir: Path
    hub_dir: Path

    @contextlib.contextmanager
    def as_hub(self) -> Iterator[None]:
        """Root does not follow a link that the hub, or a plugin, left in its directory."""
        owner = self.hub_dir.stat()
        user = os.geteuid()
        group = os.getegid()
        os.setegid(owner.st_gid)
        os.seteuid(owner.st_uid)
        try:
            yield
        finally:
            os.seteuid(user)
            os.setegid(group)

    def furnish(self) -> None:
        """Make whatever is missing. Only the first start ever opens the hub to a claim without a code."""
        first = not (self.system_dir / "hostname").exists()
        with self.as_hub():
            state_dir(self.hub_dir).mkdir(mode=0o700, exist_ok=True)
            (self.hub_dir / "goals").mkdir(exist_ok=True)
            if not (self.hub_dir / SETTINGS_NAME).exists():
                write_file(self.hub_dir / SETTINGS_NAME, FIRST_SETTINGS)
            if first:
                write_file(state_dir(self.hub_dir) / CLAIM_OPEN, "")
        self._make_host_key()
        if first:
            self.apply(Choices(timezone="UTC", hostname="engine"))

    def apply(self, choices: Choices) -> None:
        folder = self.system_dir
        if choices.password:
            self._set_password(choices.password)
        if choices.timezone:
            (folder / ".localtime").unlink(missing_ok=True)
            (folder / ".localtime").symlink_to(f"/usr/share/zoneinfo/{choices.timezone}")
            (folder / ".localtime").replace(folder / "localtime")
        if choices.ssh_key:
            write_file(folder / "authorized_keys", "".join(f"{key}\n" for key in choices.ssh_key))
        if choices.country:
            write_file(folder / "wifi-country", f"country={choices.country}\n")
        if choices.wifi_name is not None and choices.wifi_password is not None:
            write_file(folder / "wifi-network", wifi_network(choices.wifi_name, choices.wifi_password), secret=True)
        if (choices.country or choices.wifi_name) and (folder / "wifi-network").exists():
            parts = (folder / "wifi-country", folder / "wifi-network")
            write_file(folder / "wifi.conf", "".join(part.read_text() for part in parts if part.exists()), secret=True)
        if choices.hostname:
            write_file(folder / "hostname", f"{choices.hostname}\n")
        if choices != Choices():
            os.sync()

    def hostname(self) -> str:
        return (self.system_dir / "hostname").read_text().strip()

    def broker_password(self) -> str:
        """The hub's file decides, so that devices can still log in after a backup is restored on another card."""
        with self.as_hub():
            with contextlib.suppress(OSError, ValueError, IndexError):
                return (self.hub_dir / SECRETS / BROKER_SECRET).read_text("utf-8-sig").strip("\n").splitlines()[0]
            password = secrets.token_hex(12)
            write_secret(self.hub_dir, BROKER_SECRET, password)
            return password

    def _set_password(self, password: str) -> None:
        access = Access(self.hub_dir)
        with self.as_hub():
            try:
                access.read()
            except Refusal:  # the card is the way back in, also when the file is damaged
                access.path.unlink()
            access.set_password(password)
            (state_dir(self.hub_dir) / CLAIM_OPEN).unlink(missing_ok=True)

    def _make_host_key(self) -> None:
        key = self.system_dir / "ssh_host_ed25519_key"
        draft = self.system_dir / ".key"
        if not key.exists():
            draft.unlink(missing_ok=True)
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", draft], check=True)
            write_file(key, draft.read_text(), secret=True)
            draft.with_suffix(".pub").replace(key.with_suffix(".pub"))
            draft.unlink()
