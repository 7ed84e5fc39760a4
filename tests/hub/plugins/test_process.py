"""A plugin in a real process of its own, which crashes, hangs and floods beside a hub that must not suffer."""

import asyncio
import os
import signal
import sys
import zipfile

import psutil
import pytest

from engine_sdk.flows import Conflict, DataCopier, NotFound, OperationRequest
from engine_sdk.process.channel import CallFailed
from hub.control.connections.plugin_lifecycle import reconfigure_plugin
from hub.errors import Cause, Refusal
from hub.plugins.catalog import installed_plugins
from hub.plugins.process import child, supervisor
from integrations.simulator.appliances import Lamp
from tests.support.daemon import NO_BROKER, Daemon, eventually

WARM = '[warm]\nmaintain = "heater.on"\n'


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def lines(file):
    return file.read_text().split() if file.exists() else []


class Barn:
    def __init__(self, home):
        self.home = home

    async def start(self, settings=""):
        self.home.catalog["barn"] = installed_plugins()["barn"]
        await self.home.start(settings=f"[barn]\n{settings}")

    async def started(self):
        await self.start()
        await until(lambda: self.reading("heater", "on") is not None)
        return self

    @property
    def plugin(self):
        return self.home.hub.registry.plugins["barn"].plugin

    @property
    def problem(self):
        return self.home.hub.host.problem("barn")

    @property
    def pids(self):
        return [int(pid) for pid in lines(self.home.directory / "starts")]

    @property
    def commands(self):
        return lines(self.home.directory / "heater")

    def reading(self, entity, name):
        world = self.home.hub.world
        key = f"barn:{entity}", name
        return world.read(key, self.home.hub.clock.now()).evidence() if key[0] in world.layout.entities else None

    async def do(self, what):
        request = OperationRequest(operation="barn.do", arguments={"what": what})
        return (await self.plugin.run_operation(request)).data["answer"]

    async def restarted(self):
        await until(lambda: len(self.pids) > 1 and not self.problem and self.reading("heater", "on") is not None)

    async def notes(self):
        return " ".join(each["text"] for each in await self.home.journal("note"))


@pytest.fixture
def barn(home, barn_package, monkeypatch):
    monkeypatch.setattr(supervisor, "FIRST_RETRY", 0.05)
    monkeypatch.setattr(supervisor, "USUAL_CALL_SECONDS", 20)  # the machine that tests may be busy
    return Barn(home)


async def test_a_goal_is_kept_through_a_crash_and_the_devices_are_unknown_meanwhile(home, barn):
    await barn.started()
    await home.activate(WARM)
    await barn.do("open")
    await until(lambda: barn.reading("heater", "on") and barn.reading("door", "open"))
    assert "barn" not in sys.modules

    (home.directory / "broken").touch()
    os.kill(barn.pids[0], signal.SIGKILL)
    await until(lambda: barn.problem and barn.reading("heater", "on") is None)
    assert (await home.ask("plugins.inspect", name="barn"))["state"] == "failing"
    assert not isinstance(barn.plugin, DataCopier)
    with pytest.raises(Refusal, match="not running: Its process"):
        await home.ask("flows.call", operation="barn.do", arguments={"what": "open"})

    (home.directory / "heater").write_text("off\n")
    (home.directory / "broken").unlink()
    await barn.restarted()
    await until(lambda: barn.reading("heater", "on"))
    assert barn.commands == ["off", "on"]
    assert barn.reading("door", "open") is None  # only the old process knew


async def test_a_command_during_which_it_dies_is_settled_by_what_the_next_one_reports(home, barn):
    await barn.started()
    await barn.do("die_in_dispatch")
    await home.activate(WARM)
    await barn.restarted()
    await until(lambda: barn.reading("heater", "on"))
    assert barn.commands == ["on"]
    assert "unreachable" in [each["body"]["code"] for each in await home.journal("status")]
    assert "status 4" in await barn.notes()


async def test_one_that_hangs_is_replaced_with_all_that_it_started_while_the_hub_works_on(home, barn, monkeypatch):
    lamp = Lamp(home.house, "lamp")
    await barn.started()
    helper = await barn.do("start_a_helper")
    os.kill(barn.pids[0], signal.SIGSTOP)
    monkeypatch.setattr(supervisor, "USUAL_CALL_SECONDS", 0.02)
    assert barn.plugin.providers[0].describe("barn:heater") == {}
    await home.activate('[lit]\nmaintain = "lamp.on"')
    await until(lambda: lamp.commands)

    monkeypatch.setattr(child, "PING_SECONDS", 0.05)
    await until(lambda: barn.problem)
    monkeypatch.setattr(child, "PING_SECONDS", 2.5)
    await barn.restarted()
    assert is_gone(barn.pids[0])
    await until(lambda: is_gone(helper))
    assert "stopped answering" in await barn.notes()


@pytest.mark.parametrize(
    ("what", "said"),
    [("flood_notes", "notes in a second"), ("write_rubbish", "cannot be read"), ("announce_too_much", "8 MiB")],
)
async def test_one_that_breaks_a_limit_is_replaced(barn, monkeypatch, what, said):
    monkeypatch.setattr(supervisor, "MAX_NOTES_PER_SECOND", 100)
    await barn.started()
    await asyncio.gather(barn.do(what), return_exceptions=True)
    await barn.restarted()
    assert said in await barn.notes()


async def test_a_flood_of_readings_holds_up_no_goal(home, barn):
    await barn.started()
    await barn.do("flood_readings")
    await home.activate(WARM)
    await until(lambda: barn.reading("heater", "on"))
    assert len(barn.pids) == 1


async def test_a_bad_answer_fails_only_its_own_call(barn):
    await barn.started()
    for what, error in ("answer_too_much", CallFailed), ("answer_an_object", CallFailed), ("fly", NotFound):
        with pytest.raises(error):
            await barn.do(what)
    assert barn.plugin.providers[0].describe("barn:heater") == {"served_by": barn.pids[0]}


async def test_flows_offers_copies_and_the_hubs_clock_cross_the_boundary(home, barn):
    await barn.started()
    await home.activate(WARM)
    form = await home.ask("flows.start", flow="barn.name")
    done = await home.ask("flows.answer", flow="barn.name", run=form["run"], turn=form["turn"], answers={"name": "Ida"})
    assert done["items"][0]["text"] == "Hello, Ida."
    assert [offer["flow"] for offer in (await home.ask("flows.list"))["offers"]] == ["barn.name"]
    with pytest.raises(Refusal) as refused:
        await home.ask("flows.call", operation="barn.do", arguments={"what": "fly"})
    assert refused.value.cause is Cause.UNKNOWN_NAME
    with zipfile.ZipFile((await home.ask("backups.create"))["path"]) as archive:
        assert [archive.read(name) for name in archive.namelist() if name.endswith("barn/ledger")] == [b"whole"]

    clock = home.hub.clock
    before, seen, after = clock.now(), await barn.do("look"), clock.now()
    assert before <= seen["now"] <= after
    assert seen["wall"] == pytest.approx(clock.wall_at(seen["now"]), abs=1)
    assert seen["goals"] == ["warm"]
    assert not {"hub", "aiohttp"} & set(seen["modules"])

    os.kill(barn.pids[0], signal.SIGSTOP)
    waiting = asyncio.ensure_future(barn.do("look"))
    await asyncio.sleep(0)
    os.kill(barn.pids[0], signal.SIGKILL)
    with pytest.raises(Conflict):
        await waiting


async def test_each_try_waits_twice_as_long_and_one_that_works_at_last_brings_its_devices(home, barn, monkeypatch):
    pauses, sleep = [], asyncio.sleep

    class Asyncio:
        def __getattr__(self, name):
            return getattr(asyncio, name)

        async def sleep(self, seconds):
            pauses.append(seconds)
            if len(pauses) == 4:
                (home.directory / "broken").unlink()
            await sleep(0)

    monkeypatch.setattr(supervisor, "asyncio", Asyncio())
    monkeypatch.setattr(supervisor, "LONGEST_RETRY", 0.3)
    (home.directory / "broken").touch()
    await barn.started()
    await home.activate(WARM)
    await until(lambda: barn.commands)
    assert pauses == [0.05, 0.1, 0.2, 0.3]
    assert not barn.problem


async def test_it_runs_only_while_it_is_configured_and_its_refusal_of_settings_stands(home, barn):
    home.catalog["barn"] = installed_plugins()["barn"]
    await home.start()
    assert not barn.pids

    await reconfigure_plugin(home.hub, "barn", {})
    await until(lambda: barn.reading("heater", "on") is False)
    with pytest.raises(Refusal, match="no dragons"):
        await reconfigure_plugin(home.hub, "barn", {"animal": "dragon"})
    assert (home.directory / "stopped").exists()
    assert is_gone(barn.pids[0])

    await reconfigure_plugin(home.hub, "barn", {})
    await reconfigure_plugin(home.hub, "barn", None)
    assert is_gone(barn.pids[-1])
    assert "barn:heater" not in home.hub.layout.entities


@pytest.mark.slow
def test_it_ends_with_a_hub_that_is_killed_even_while_it_hangs(barn_package, tmp_path):
    with Daemon(tmp_path / "hub", f"{NO_BROKER}[barn]") as hub:
        hub.start()
        hub.activate(WARM)
        eventually(lambda: lines(hub.directory / "heater"))
        pid = int(lines(hub.directory / "starts")[0])
        os.kill(pid, signal.SIGSTOP)
        hub.kill()
        eventually(lambda: is_gone(pid))


@pytest.mark.slow
def test_it_waits_for_its_libraries_and_sees_only_those(barn_package, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    manifest = barn_package / "engine-plugin.toml"
    manifest.write_text(manifest.read_text().replace("[process]", '[process]\nrequirements = "libraries.txt"'))
    (barn_package / "libraries.txt").write_text("./no-such-folder\n")
    with Daemon(tmp_path / "hub", f"{NO_BROKER}[barn]") as hub:
        hub.start()
        eventually(lambda: "engine plugins install barn" in str(hub.ask("plugins.inspect", name="barn")["problem"]))
        assert "nothing was changed" in hub.engine("plugins", "install", "barn", status=Cause.CONFLICT)
        assert not list((tmp_path / "environments").iterdir())

        (barn_package / "libraries.txt").write_text("# none\n")
        hub.engine("plugins", "install", "barn")
        pid = int(eventually(lambda: lines(hub.directory / "starts"), 90)[0])
        assert psutil.Process(pid).cmdline()[0] == str(tmp_path / "environments/barn/bin/python")


@pytest.mark.slow
def test_install_says_when_it_needs_a_newer_python_and_check_asks_the_process(barn_package, tmp_path):
    hub = Daemon(tmp_path / "hub", '[barn]\nanimal = "dragon"')
    assert "no dragons" in hub.engine("check", status=Cause.INVALID_FILE)
    manifest = barn_package / "engine-plugin.toml"
    manifest.write_text(manifest.read_text().replace("[process]", '[process]\npython = "3.29"'))
    assert "needs Python 3.29" in hub.engine("plugins", "install", "barn", status=Cause.CONFLICT)
