"""Root's part in an update: installing it, and seeing to it that the old slot finds data that it can open."""

import asyncio
import json
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from hub.appliance.machine import ApplianceSystem
from hub.appliance.updates import SPARE_BYTES, Boot, UpdateStage, UpdateState, after_boot, last_update, record
from hub.control.system.restore import judge_store
from hub.errors import Refusal
from hub.places import SETTINGS_NAME
from hub.plugins.catalog import configured, installed_plugins
from hub.settings import load_settings

COPY = "before-update"
SET_ASIDE = "after-failed-update"


def install(machine: ApplianceSystem, inbox: Path, boot: Boot) -> bool:
    """Install an update. Return True if the other slot now holds it, and is the next to start."""
    folder = machine.system_dir
    before = last_update(machine.system_dir)
    if before and before.stage in (UpdateStage.RESTARTING, UpdateStage.ON_TRIAL):
        inbox.unlink()  # the other slot is the only proven one, or already holds an update
        return False
    update = UpdateState(UpdateStage.INSTALLING, boot.other_slot)
    bundle = folder / "update.raucb"
    record(folder, update)
    try:
        inbox.replace(bundle)
        if bundle.is_symlink() or not bundle.is_file():
            raise ValueError("It is not a plain file.")
        os.chown(bundle, os.geteuid(), os.getegid())
        bundle.chmod(0o600)  # RAUC refuses a file that another user could change after it is checked
        for old in COPY, SET_ASIDE:
            shutil.rmtree(folder / old, ignore_errors=True)
        if shutil.disk_usage(folder).free + bundle.stat().st_size < _size(machine.hub_dir) + SPARE_BYTES:
            raise ValueError("The card has no room for a copy of the hub's data.")
        _rauc("install", bundle)
        update = replace(update, stage=UpdateStage.RESTARTING, version=_version_in(update.slot))
    except (ValueError, OSError) as error:
        update = replace(update, stage=UpdateStage.REFUSED, detail=str(error))
    subprocess.run(["rm", "-rf", inbox, bundle], check=True)
    record(folder, update)
    return update.stage is UpdateStage.RESTARTING


def settle(machine: ApplianceSystem, boot: Boot, version: str) -> UpdateState | None:
    """Finish or undo an update, at each boot and before the hub starts. It is safe to run again if it is cut short."""
    folder = machine.system_dir
    before = last_update(machine.system_dir)
    update = after_boot(before, boot, version)
    if update is None or update == before:
        return None
    if update.stage is UpdateStage.ON_TRIAL:
        _copy(machine.hub_dir, folder / COPY)
    elif (
        update.stage is UpdateStage.ROLLED_BACK
        and before
        and before.stage is UpdateStage.ON_TRIAL
        and _go_back(machine)
    ):
        detail = f"Its data is as it was before the update; the newer data is in {folder / SET_ASIDE}."
        update = replace(update, detail=detail)
    record(folder, update)
    return update


def _copy(source: Path, copy: Path) -> None:
    draft = copy.with_suffix(".partial")
    for folder in draft, copy:
        shutil.rmtree(folder, ignore_errors=True)
    subprocess.run(["cp", "--archive", source, draft], check=True)
    os.sync()
    draft.rename(copy)


def _go_back(machine: ApplianceSystem) -> bool:
    """What the hub did on trial is kept if this release can read it. True if the copy took its place."""
    copy = machine.system_dir / COPY
    aside = machine.system_dir / SET_ASIDE
    if not aside.exists():
        if not copy.exists() or _readable(machine):
            return False
        machine.hub_dir.rename(aside)
    if copy.exists():
        shutil.rmtree(machine.hub_dir, ignore_errors=True)  # the empty one that a start in between has made
        copy.rename(machine.hub_dir)
    os.sync()
    return True


def _readable(machine: ApplianceSystem) -> bool:
    with machine.as_hub():
        try:
            configured(load_settings(machine.hub_dir / SETTINGS_NAME), installed_plugins())
            asyncio.run(judge_store(machine.hub_dir))
        except Refusal:
            return False
    return True


def _version_in(bootname: str) -> str:
    status = json.loads(_rauc("status", "--detailed", "--output-format=json"))
    [slot] = (slot for named in status["slots"] for slot in named.values() if slot["bootname"] == bootname)
    return str(slot["slot_status"]["bundle"]["version"])


def _size(folder: Path) -> int:
    return int(subprocess.run(["du", "-sb", folder], capture_output=True).stdout.split()[0])


def _rauc(*arguments: str | Path) -> str:
    ran = subprocess.run(["rauc", *arguments], capture_output=True, text=True, errors="replace")
    if ran.returncode:
        said = [line for line in f"{ran.stdout}\n{ran.stderr}".splitlines() if line.strip()]
        why = next((line for line in said if line.startswith("LastError: ")), said[-1] if said else "")
        if "signature verification failed" in why.lower():
            raise ValueError("It is not signed with the key that this card's image was built with, or it is damaged.")
        raise ValueError(f"RAUC says: {why.removeprefix('LastError: ')[:300]}")
    return ran.stdout
