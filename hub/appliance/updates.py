"""The course of an update, as root records it, and how the owner hands one in."""

import contextlib
import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Self

from hub.appliance import places
from hub.errors import Cause, Refusal

MAX_BUNDLE_BYTES = 2**30
SPARE_BYTES = 64 * 2**20  # the store must never find the disk full


class UpdateStage(StrEnum):
    INSTALLING = "installing"
    RESTARTING = "restarting"
    ON_TRIAL = "on_trial"
    DONE = "done"
    REFUSED = "refused"
    INTERRUPTED = "interrupted"
    ROLLED_BACK = "rolled_back"


UNDER_WAY = (UpdateStage.INSTALLING, UpdateStage.RESTARTING, UpdateStage.ON_TRIAL)
_TEXTS = {
    UpdateStage.INSTALLING: "The update is being checked and installed.",
    UpdateStage.RESTARTING: "Version {version} is installed, and the hub is restarting.",
    UpdateStage.ON_TRIAL: "Version {version} is on trial. It stays if the hub proves healthy.",
    UpdateStage.DONE: "The update to {version} succeeded.",
    UpdateStage.REFUSED: "The update was refused, and the running system is as it was.",
    UpdateStage.INTERRUPTED: "The update was interrupted, and the running system is as it was. Install it again.",
    UpdateStage.ROLLED_BACK: "Version {version} did not prove healthy, so the system before it is back.",
}


@dataclass(frozen=True)
class Boot:
    slot: str
    on_trial: bool

    @classmethod
    def of(cls, command_line: str) -> Self:
        """Read the slot and the trial flag from the kernel's command line, where boot.cmd puts them."""
        words = command_line.split()
        return cls("B" if "rauc.slot=B" in words else "A", "engine.trial" in words)

    @property
    def other_slot(self) -> str:
        return "B" if self.slot == "A" else "A"


@dataclass(frozen=True)
class UpdateState:
    stage: UpdateStage
    slot: str
    """The slot that it goes in."""
    version: str = ""
    detail: str = ""

    @property
    def text(self) -> str:
        return f"{_TEXTS[self.stage].format(version=self.version)} {self.detail}".strip()


def after_boot(update: UpdateState | None, boot: Boot, version: str) -> UpdateState | None:
    """What became of the update, to judge by the slot that started. The power may have failed at any stage."""
    if boot.on_trial:
        return UpdateState(UpdateStage.ON_TRIAL, boot.slot, version)
    if update is None or update.stage not in UNDER_WAY:
        return update
    if update.slot == boot.slot:
        return UpdateState(UpdateStage.DONE, boot.slot, version)
    return replace(
        update, stage=UpdateStage.INTERRUPTED if update.stage is UpdateStage.INSTALLING else UpdateStage.ROLLED_BACK
    )


def last_update(system_dir: Path) -> UpdateState | None:
    try:
        kept = json.loads((system_dir / "update.json").read_bytes())
    except FileNotFoundError:
        return None
    return UpdateState(UpdateStage(kept["stage"]), kept["slot"], kept["version"], kept["detail"])


def record(system_dir: Path, update: UpdateState) -> None:
    from hub.control.settings_file import write_file  # it loads the whole hub, which `engine update` does not need

    write_file(system_dir / "update.json", json.dumps(asdict(update)))


def running_version() -> str:
    if not places.is_appliance():
        raise Refusal(Cause.NOT_PERMITTED, "only the appliance takes updates; elsewhere, install the newer release")
    return places.VERSION_FILE.read_text().strip()


def current_update() -> UpdateState | None:
    """Root records that it is installing before it empties the inbox, so there is no moment between the two."""
    return UpdateState(UpdateStage.INSTALLING, "") if places.INBOX.exists() else last_update(places.SYSTEM_DIR)


@contextlib.contextmanager
def receiving() -> Iterator[Callable[[bytes], None]]:
    """Gives a function that takes an update piece by piece. Root gets it only when it is whole."""
    running_version()
    _refuse_if_busy()
    folder = places.INBOX.parent
    room = shutil.disk_usage(folder).free - SPARE_BYTES
    with tempfile.TemporaryDirectory(dir=folder, suffix=".partial") as scratch:
        with (Path(scratch) / "update").open("wb") as file:

            def take(piece: bytes) -> None:
                if file.tell() + len(piece) > MAX_BUNDLE_BYTES:
                    raise Refusal(Cause.INVALID_FILE, f"an update is at most {MAX_BUNDLE_BYTES // 2**30} GiB")
                if file.tell() + len(piece) > room:
                    raise Refusal(Cause.CONFLICT, "the card has too little free space for this update")
                file.write(piece)

            yield take
        with Path(file.name).open("rb") as whole:
            if whole.read(4) != b"hsqs":  # a bundle is a SquashFS
                raise Refusal(Cause.INVALID_FILE, "this is not an update; the name of one ends in .raucb")
        _refuse_if_busy()
        Path(file.name).replace(places.INBOX)


def _refuse_if_busy() -> None:
    if (update := current_update()) and update.stage in UNDER_WAY:
        raise Refusal(Cause.CONFLICT, f"wait for the update that is under way. {update.text}")
