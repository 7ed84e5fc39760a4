"""A throwaway hub, told as it happens. Its settings, goals and words come from the plugin that has a `demo_hub`."""

import asyncio
import contextlib
import secrets
import shutil
import socket
import tempfile
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from string import Template

from engine_sdk import ContractError
from hub.control.authoring.setup import setup
from hub.control.hub import Hub
from hub.control.records.log import log
from hub.daemon.run import run
from hub.daemon.story import line_of
from hub.errors import Refusal
from hub.places import SETTINGS_NAME
from hub.plugins.catalog import InstalledPlugin, installed_plugins
from hub.plugins.process import environment
from hub.web.listener import Listener

_FOLDER = "demo_hub"
_MEET_WITHIN = 20.0


async def demo(say: Callable[[str], None], seconds: float | None) -> None:
    key = secrets.token_urlsafe(12)
    ends_at = None

    async def narrate(hub: Hub, listener: Listener | None) -> None:
        nonlocal ends_at
        if ends_at is None:  # the page can reopen the hub
            await _activate(hub)
            say(f"{words['opening']}\n\n{goals}")
            say("Ask it things from another terminal, and stop it with Ctrl-C:\n")
            say(f"    engine --dir {hub.directory} status\n    engine --dir {hub.directory} why hall_lamp\n")
            if listener:
                listener.guest_key = key
                say(f"Or open its page, already signed in:\n\n    {listener.url}/login?key={key}\n")
            for name, invitation in words["invitations"].items():
                say(Template(invitation["ready" if can_run[name] else "missing"]).substitute(directory=hub.directory))
            ends_at = hub.clock.now() + (seconds or float("inf"))
        last = hub.journal.last_sequence
        while hub.clock.now() < ends_at:
            news = await log(hub, after=last, wait=True)
            last = news["last"]
            for line in filter(None, map(line_of, news["entries"])):
                say(line)

    catalog = installed_plugins()
    source = next(
        installed.folder / _FOLDER
        for installed in catalog.values()
        if installed.folder and (installed.folder / _FOLDER).is_dir()
    )
    can_run = {name: _can_run(plugin) for name, plugin in catalog.items()}
    words = tomllib.loads((source / "words.toml").read_text())
    goals = "".join(file.read_text() for file in sorted(source.glob("goals/*.toml")))
    with tempfile.TemporaryDirectory(prefix="engine-demo-") as folder:
        directory = shutil.copytree(source, Path(folder, "hub"))
        (directory / SETTINGS_NAME).write_text(_filled_in(Template((source / SETTINGS_NAME).read_text()), can_run))
        await run(directory, narrate)


def _can_run(plugin: InstalledPlugin) -> bool:
    try:
        if plugin.manifest and plugin.manifest.process:
            environment.find_python(plugin.name, plugin.manifest.process)
    except ContractError:
        return False
    return True


def _filled_in(settings: Template, can_run: Mapping[str, bool]) -> str:
    ports = _free_ports(*(name for name in settings.get_identifiers() if name.startswith("port_")))
    return settings.substitute(ports, **{f"can_run_{name}": str(can).lower() for name, can in can_run.items()})


async def _activate(hub: Hub) -> None:
    """Activate the demo's goals as soon as its devices have announced themselves."""
    give_up_at = hub.clock.now() + _MEET_WITHIN
    while True:
        try:
            await setup(hub, activate=True)
        except Refusal:
            if hub.clock.now() > give_up_at:
                raise
            await asyncio.sleep(0.2)
        else:
            return


def _free_ports(*names: str) -> dict[str, int]:
    with contextlib.ExitStack() as probes:
        return {name: probes.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in names}
