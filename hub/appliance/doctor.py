"""Checks of the machine under a hub. Each says what it found and, if that is not good, what to do."""

import asyncio
import importlib
import os
import shutil
import socket
import sqlite3
import subprocess
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from engine_sdk.flows import Finding, Situation
from hub.appliance.places import is_appliance
from hub.clock.machine import LinuxMachine
from hub.errors import Refusal
from hub.places import SETTINGS_NAME, state_dir
from hub.plugins.catalog import InstalledPlugin, configured, installed_plugins
from hub.settings import Settings, load_settings
from hub.store import database

LOW_BYTES = 300 * 10**6
FULL_BYTES = 50 * 10**6
ANSWER_SECONDS = 3.0
CHECKUP_SECONDS = 10.0
SENSORS = Path("/sys/class/hwmon")

Plugins = Mapping[str, Mapping[str, Any]]


def examine(directory: Path, plugins: Plugins | None) -> list[Finding]:
    """`plugins` is how the running hub says that they fare, by name; None if no hub runs."""
    findings = [hub(plugins), clock(), disk(directory), store(directory), power(SENSORS)]
    try:
        settings = load_settings(directory / SETTINGS_NAME)
        tables = configured(settings, catalog := installed_plugins())
    except Refusal as refusal:
        return [*findings, Finding("settings", "failed", refusal.details[0], "Correct it, then run: engine check")]
    for name, plugin in catalog.items():
        if name in tables or name in settings.plugins:
            findings += checkup(directory, plugin, tables.get(name, {"enabled": False}), plugins)
    return [*findings, mdns(settings, socket.gethostname())]


def hub(plugins: Plugins | None) -> Finding:
    if plugins is None:
        if is_appliance():
            return Finding("hub", "failed", "It is not running.", "Read why with: journalctl -u engine -n 30")
        return Finding("hub", "warning", "It is not running.", "Start it with: engine run")
    if troubled := [name for name, plugin in plugins.items() if plugin["state"] in ("failing", "refused")]:
        return Finding("hub", "warning", f"Plugins in trouble: {', '.join(troubled)}.", "Run: engine plugins list")
    return Finding("hub", "ok", "It runs.")


def clock() -> Finding:
    now = f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}"
    if LinuxMachine().synchronized():
        return Finding("clock", "ok", f"It is {now}, by a time server or a hardware clock.")
    advice = "Goals that name a time of day depend on it. Let this machine reach a time server, or run: engine clock"
    return Finding("clock", "warning", f"It shows {now}, but nothing has confirmed that.", advice)


def disk(directory: Path) -> Finding:
    folder = next(folder for folder in (directory, *directory.parents) if os.path.exists(folder))  # noqa: PTH110 (no raise)
    if os.statvfs(folder).f_flag & os.ST_RDONLY:
        advice = "A card that turns read-only is worn out. Copy the hub's directory elsewhere, and replace the card."
        return Finding("disk", "failed", f"{folder} is read-only.", advice)
    free = shutil.disk_usage(folder).free
    found = f"{free // 10**6:,} MB are free."
    if free >= LOW_BYTES:
        return Finding("disk", "ok", found)
    advice = "A hub that cannot write sends no command. Delete what you do not need, or move to a larger card."
    return Finding("disk", "failed" if free < FULL_BYTES else "warning", found, advice)


def store(directory: Path) -> Finding:
    path = state_dir(directory) / "engine.db"
    try:
        size = path.stat().st_size
        version = asyncio.run(database.inspect(path))
    except FileNotFoundError:
        return Finding("store", "skipped", "There is none yet.")
    except PermissionError:
        return Finding("store", "failed", f"{path} belongs to another user.", "Run this as the hub's user.")
    except (Refusal, sqlite3.Error, OSError) as error:
        advice = "If it is from a newer release, install that release. Otherwise, run: engine restore BACKUP"
        return Finding("store", "failed", str(error), advice)
    return Finding("store", "ok", f"It is sound: format {version}, {size / 10**6:.1f} MB.")


def power(sensors: Path) -> Finding:
    names = (name_file for name_file in sensors.glob("*/name") if name_file.read_text().strip() == "rpi_volt")
    if (name := next(names, None)) is None:
        if is_appliance():
            advice = "A weak supply damages SD cards, so use the board's official one."
            return Finding("power", "skipped", "This system's kernel cannot read the Pi's undervoltage alarm.", advice)
        return Finding("power", "skipped", "This machine has no Raspberry Pi's voltage sensor.")
    advice = "This damages SD cards. Use the board's official supply, and a powered hub for USB devices."
    if (name.parent / "in0_lcrit_alarm").read_text().strip() == "1":
        return Finding("power", "failed", "The voltage is too low now.", advice)
    if dips := _kernel_log().count("Undervoltage detected"):
        return Finding("power", "warning", f"The voltage has been too low since the start ({dips} times).", advice)
    return Finding("power", "ok", "The voltage is good.")


def _kernel_log() -> str:
    try:
        return subprocess.run(["journalctl", "-k", "-o", "cat"], capture_output=True, errors="replace").stdout
    except OSError:
        return ""


def checkup(
    directory: Path, plugin: InstalledPlugin, table: Mapping[str, Any], plugins: Plugins | None
) -> list[Finding]:
    """What a plugin's set-up module finds."""
    if not (plugin.manifest and plugin.manifest.setup_module):
        return []
    told = (plugins or {}).get(plugin.name, {})
    situation = Situation(
        settings=table,
        running=told.get("state") in ("running", "failing"),
        problem=told.get("problem"),
        hub_dir=str(directory),
        data_dir=str(state_dir(directory) / "plugins" / plugin.name),
        appliance=is_appliance(),
    )
    try:
        examine = getattr(importlib.import_module(plugin.manifest.setup_module), "checkup", None)
        return list(asyncio.run(asyncio.wait_for(examine(situation), CHECKUP_SECONDS))) if examine else []
    except Exception as error:  # it is the plugin's code
        return [Finding(plugin.name, "warning", f"It cannot be checked: {error!r}", "Run: engine plugins list")]


def mdns(settings: Settings, hostname: str) -> Finding:
    """Check that the hub's name resolves over mDNS.

    The question is asked from this machine, so it cannot detect a router that drops multicast.
    """
    if not settings.discovery.enabled:
        return Finding("mdns", "skipped", "Discovery is turned off.")
    from zeroconf import AddressResolver, InterfaceChoice, Zeroconf  # type: ignore[attr-defined]

    name = f"{hostname.partition('.')[0]}.local"
    resolver = AddressResolver(f"{name}.")
    interfaces = list(settings.discovery.interfaces)
    try:
        with Zeroconf(interfaces or InterfaceChoice.All, unicast=True) as zeroconf:
            resolver.request(zeroconf, ANSWER_SECONDS * 1000)
    except (OSError, RuntimeError) as error:
        return Finding("mdns", "warning", f"No question can be sent: {error}", "Check the cable or the Wi-Fi.")
    if addresses := resolver.parsed_addresses():
        return Finding("mdns", "ok", f"{name} is {', '.join(addresses)}.")
    advice = "Use the hub's address instead. Check the network, and that no firewall blocks UDP port 5353."
    return Finding("mdns", "warning", f"Nothing answers to {name}.", advice)
