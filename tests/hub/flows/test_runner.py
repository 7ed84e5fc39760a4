import asyncio
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from hub.control.connections.flows import runner
from hub.control.connections.flows.state import state_of
from hub.control.operations import perform
from hub.control.rights import Account
from hub.control.system import restore
from hub.errors import Cause, Refusal
from tests.support.flows import answer

MEMBER, GUEST = Account("mia", "member"), Account("gus", "guest")


async def refusal(work):
    with pytest.raises(Refusal) as refused:
        await work
    return refused.value


def saved(home):
    return tomllib.loads((home.directory / "engine.toml").read_text()).get("coop")


def secrets(home):
    return {
        f"secrets/{it.name}": (it.read_text(), it.stat().st_mode & 0o777) for it in home.directory.glob("secrets/*")
    }


async def searching(home):
    return await answer(home, await home.ask("flows.start", flow="coop.add"), "search")


async def test_a_flow_begins_in_the_module_and_goes_on_in_the_plugin_that_its_settings_start(home):
    for key in "first", "second":
        done = await answer(home, await home.ask("flows.start", flow="coop.connect"), key=key, perches=" 3 ", other=1)
        assert (done["status"], done["items"][0]["text"]) == ("done", "Running: True, west True ")
        assert saved(home)["perches"] == 3
        assert secrets(home) == {saved(home)["doors"]["front"]["key_file"]: (f"{key}\n", 0o600)}
    assert "second" not in str(done) + str(await home.journal())


@pytest.mark.parametrize(
    "wrong",
    [
        {"key": " "},
        {"key": "a\nb"},
        {"key": "x" * 1001},
        {"key": "\ud800"},
        {"perches": "2.5"},
        {"perches": 0},
        {"perches": 10},
        {"side": "north"},
        {"plan": "x" * (2**19 + 1)},
        {"key": "wrong"},
    ],
    ids=lambda it: ascii(it)[:20],
)
async def test_what_the_form_or_the_plugin_refuses_changes_nothing_and_can_be_answered_again(home, wrong):
    form = await home.ask("flows.start", flow="coop.connect")
    refused = await refusal(answer(home, form, **{"key": "right"} | wrong))
    assert "engine.toml" not in str(refused) and "key_file" not in str(refused)
    assert (saved(home), secrets(home), "coop" in home.hub.registry.plugins) == (None, {}, False)
    assert (await answer(home, form, key="right"))["status"] == "done"


async def test_only_a_button_that_was_shown_leads_to_a_step_and_only_once(home, coop):
    form = await home.ask("flows.start", flow="coop.add")
    assert (await refusal(answer(home, form, "name"))).cause is Cause.CONFLICT
    first, second = await asyncio.gather(answer(home, form, "search"), answer(home, form, "search"))
    assert first == second and coop.openings == 1
    assert (await refusal(answer(home, first, "search"))).cause is Cause.CONFLICT


@pytest.mark.virtual
async def test_progress_goes_on_unwatched_and_ends_with_a_named_device(home, coop):
    waiting = await searching(home)
    assert (await home.ask("flows.start", flow="coop.add"))["run"] == waiting["run"]
    (home.directory / "hen").touch()
    await asyncio.sleep(5)
    form = await home.ask("flows.show", run=waiting["run"])
    done = await answer(home, form, name="Berta", room="Back yard")
    assert (done["notice"], done["items"][0]["device"]) == ("She is in.", "berta")
    assert (await home.ask("devices.show", name="berta"))["area"] == "back_yard"
    assert await home.ask("coop.list") == {"hens": [{"entity": "coop:1/nest", "device": "berta"}]}


@pytest.mark.virtual
@pytest.mark.parametrize(("end", "status"), [("cancel", "again"), ("time", "failed"), ("fox", "failed")])
async def test_what_a_flow_opened_is_closed_however_it_ends(home, coop, end, status):
    run = (await searching(home))["run"]
    await asyncio.sleep(runner.TIMEOUT_SECONDS - 10)
    assert coop.is_open
    (home.directory / end).touch()
    if end == "cancel":
        await home.ask("flows.cancel", run=run)
    await asyncio.sleep(20)
    assert ((await home.ask("flows.show", run=run))["status"], coop.is_open) == (status, False)
    await asyncio.sleep(runner.TIMEOUT_SECONDS)
    assert not state_of(home.hub).runs


@pytest.mark.virtual
@pytest.mark.parametrize("button", ["crash", "hang", "circle", "flood"])
async def test_a_step_that_misbehaves_fails_alone(home, coop, button):
    form = await home.ask("flows.start", flow="coop.add")
    assert (await refusal(answer(home, form, button))).cause is Cause.NO_ANSWER
    assert home.hub.host.problem("coop") is None
    assert (await answer(home, form, "search"))["status"] == "progress"


@pytest.mark.virtual
async def test_looking_keeps_nothing_and_runs_are_limited(home, coop):
    forms = [await home.ask("flows.start", flow="coop.add") for _ in range(runner.MAX_RUNS + 1)]
    assert not state_of(home.hub).runs
    waiting = [await answer(home, form, "search") for form in forms[1:]]
    assert (await refusal(answer(home, forms[0], "search"))).cause is Cause.CONFLICT
    await home.ask("flows.cancel", run=waiting[0]["run"])
    assert (await answer(home, forms[0], "search"))["status"] == "progress"


async def test_each_flow_and_operation_has_its_role_and_a_run_is_one_persons(home, coop):
    assert [it["id"] for it in (await perform(home.hub, "flows.list", {}, MEMBER))["flows"]] == ["coop.add"]
    assert await perform(home.hub, "coop.feed", {"hen": "berta"}, MEMBER) == {"grams": 100}
    for account, name, arguments in [
        (MEMBER, "flows.start", {"flow": "coop.connect"}),
        (MEMBER, "flows.answer", {"flow": "coop.connect", "run": "0" * 16, "turn": 0, "answers": {"key": "k"}}),
        (MEMBER, "coop.list", {}),
        (MEMBER, "flows.call", {"operation": "coop.list"}),
        (GUEST, "flows.start", {"flow": "coop.add"}),
        (GUEST, "coop.feed", {"hen": "berta"}),
    ]:
        assert (await refusal(perform(home.hub, name, arguments, account))).cause is Cause.NOT_PERMITTED
    run = (await searching(home))["run"]
    for name in "flows.show", "flows.cancel":
        assert (await refusal(perform(home.hub, name, {"run": run}, MEMBER))).cause is Cause.UNKNOWN_NAME
    assert coop.is_open and coop.fed == [100]


async def test_an_operation_gets_only_arguments_that_fit(home, coop):
    for arguments in {}, {"hen": 1}, {"hen": "berta", "grams": 0}, {"hen": "berta", "gram": 1}:
        assert (await refusal(home.ask("coop.feed", **arguments))).cause is Cause.INVALID_VALUE
    assert (await refusal(home.ask("coop.feed", hen="other"))).cause is Cause.UNKNOWN_NAME
    assert coop.fed == []


async def test_an_operation_of_a_plugin_that_is_off_is_refused(home):
    assert (await refusal(home.ask("coop.feed", hen="berta"))).cause is Cause.CONFLICT


async def test_the_values_of_an_offer_are_kept_until_the_flow_has_saved_its_settings(home):
    form = await home.ask("flows.start", flow="coop.connect", values={"door": "front"})
    tested = await answer(home, form, "test", key="right")
    assert tested["values"] == {"door": "front"}
    assert (await answer(home, tested, "save", key="right"))["values"] == {}


async def test_a_dismissed_offer_comes_back_only_with_other_values(home):
    (home.directory / "front.door").touch()
    [offer] = (await home.ask("flows.list"))["offers"]
    await home.ask("flows.dismiss", offer=offer["id"])
    await home.restart(down_for=0)
    (home.directory / "back.door").touch()
    assert [it["values"] for it in (await home.ask("flows.list"))["offers"]] == [{"door": "back"}]


async def test_a_backup_has_the_plugins_own_copy_and_a_restore_brings_that_back(
    home, coop, tmp_path_factory, monkeypatch
):
    coop.data_dir.mkdir(parents=True)
    (coop.data_dir / "half").write_text("written")
    archive, elsewhere = Path((await home.ask("backups.create"))["path"]), tmp_path_factory.mktemp("elsewhere")
    monkeypatch.setattr(restore, "installed_plugins", lambda: home.catalog)
    await restore.restore(elsewhere, archive)
    [file] = (it for it in (elsewhere / "state/plugins/coop").rglob("*") if it.is_file())
    assert (file.parts[-2:], file.read_text(), file.stat().st_mode & 0o777) == (("eggs", "count"), "whole", 0o600)
    assert not list(home.directory.glob("state/.copy-*"))


async def test_a_copy_that_fails_leaves_the_files_as_they_are_and_a_note(home, coop):
    coop.data_dir.mkdir(parents=True)
    (coop.data_dir / "half").write_text("written")
    (home.directory / "fox").touch()
    with zipfile.ZipFile((await home.ask("backups.create"))["path"]) as archive:
        assert [it for it in archive.namelist() if "coop" in it] == ["state/plugins/coop/half"]
    assert any("a fox came" in it["text"] for it in await home.journal("note"))


def test_a_hub_imports_no_flow_until_one_is_used():
    code = "import sys, hub.cli, hub.daemon.run, integrations.mqtt; sys.exit('engine_sdk.flows' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
