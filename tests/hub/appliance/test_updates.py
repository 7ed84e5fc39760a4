import asyncio
import contextlib
import sqlite3

import pytest
from click.testing import CliRunner

from hub.appliance import places, slots, updates
from hub.appliance.updates import Boot, UpdateStage, UpdateState, after_boot, last_update, record
from hub.cli import system
from hub.errors import Cause, Refusal
from hub.store.database import VERSION
from hub.store.store import Store

OLD, TRIAL, NEW = Boot("A", on_trial=False), Boot("B", on_trial=True), Boot("B", on_trial=False)


@pytest.mark.parametrize(
    ("before", "boot", "after"),
    [
        (UpdateStage.INSTALLING, OLD, UpdateStage.INTERRUPTED),
        (UpdateStage.INSTALLING, TRIAL, UpdateStage.ON_TRIAL),
        (UpdateStage.RESTARTING, TRIAL, UpdateStage.ON_TRIAL),
        (UpdateStage.RESTARTING, OLD, UpdateStage.ROLLED_BACK),
        (UpdateStage.ON_TRIAL, TRIAL, UpdateStage.ON_TRIAL),
        (UpdateStage.ON_TRIAL, NEW, UpdateStage.DONE),
        (UpdateStage.ON_TRIAL, OLD, UpdateStage.ROLLED_BACK),
        (UpdateStage.REFUSED, OLD, UpdateStage.REFUSED),
    ],
)
def test_the_slot_that_starts_tells_how_an_update_went(before, boot, after):
    assert after_boot(UpdateState(before, "B", "2"), boot, "2").stage is after


def note(machine, text=None):
    async def use_store():
        async with Store.open(machine.hub_dir / "state") as store:
            if text:
                store.put("note", "note", text)
                await store.save()
            return await store.get("note", "note", str)

    return asyncio.run(use_store())


def migrate(machine):
    with contextlib.closing(sqlite3.connect(machine.hub_dir / "state/engine.db")) as database:
        database.execute(f"PRAGMA user_version = {VERSION + 1}")


def add_setting(machine):
    (machine.hub_dir / "engine.toml").write_text("[web]\nfrom_the_future = true\n")


@pytest.fixture
def on_trial(machine):
    note(machine, "before")
    record(machine.system_dir, UpdateState(UpdateStage.RESTARTING, "B", "2"))
    slots.settle(machine, TRIAL, "2")
    note(machine, "on trial")
    return machine


def test_a_rollback_keeps_data_that_the_old_release_can_read(on_trial):
    assert slots.settle(on_trial, OLD, "1") == UpdateState(UpdateStage.ROLLED_BACK, "B", "2")
    assert note(on_trial) == "on trial"


@pytest.mark.parametrize("change", [migrate, add_setting])
def test_a_rollback_returns_to_the_copy_when_it_cannot(on_trial, change):
    change(on_trial)
    slots.settle(on_trial, TRIAL, "2")  # a second try must not replace the copy

    assert "as it was before" in slots.settle(on_trial, OLD, "1").text
    assert note(on_trial) == "before"
    assert (on_trial.system_dir / slots.SET_ASIDE / "state/engine.db").exists()
    assert slots.settle(on_trial, OLD, "1") is None


def test_a_rollback_that_the_power_cut_short_is_completed(on_trial):
    migrate(on_trial)
    on_trial.hub_dir.rename(on_trial.system_dir / slots.SET_ASIDE)
    on_trial.hub_dir.mkdir()

    slots.settle(on_trial, OLD, "1")

    assert note(on_trial) == "before"


def test_nothing_is_installed_over_the_only_proven_slot(on_trial, tmp_path):
    (tmp_path / "update").write_bytes(b"hsqs")
    assert not slots.install(on_trial, tmp_path / "update", TRIAL)
    assert last_update(on_trial.system_dir).stage is UpdateStage.ON_TRIAL


def test_root_does_not_follow_a_link_in_the_inbox(machine, tmp_path):
    (tmp_path / "update").symlink_to(machine.system_dir / "hostname")
    assert not slots.install(machine, tmp_path / "update", OLD)
    assert "not a plain file" in last_update(machine.system_dir).text
    assert machine.hostname() == "engine"


@pytest.fixture
def inbox(machine, tmp_path, monkeypatch):
    (tmp_path / "inbox").mkdir()
    (tmp_path / "version").write_text("1\n")
    monkeypatch.setattr(places, "INBOX", tmp_path / "inbox/update.raucb")
    monkeypatch.setattr(places, "VERSION_FILE", tmp_path / "version")
    monkeypatch.setattr(places, "SYSTEM_DIR", machine.system_dir)
    return tmp_path / "inbox"


def hand_in(*pieces):
    with updates.receiving() as take:
        for piece in pieces:
            take(piece)


def test_one_whole_update_is_taken_at_a_time(inbox):
    hand_in(b"hs", b"qs first")
    with pytest.raises(Refusal, match="under way"):
        hand_in(b"hsqs second")
    assert [each.read_bytes() for each in inbox.iterdir()] == [b"hsqs first"]


@pytest.mark.parametrize(("content", "said"), [(b"", "not an update"), (b"hsqs" * 30, "at most")])
def test_what_is_no_update_leaves_nothing_behind(inbox, monkeypatch, content, said):
    monkeypatch.setattr(updates, "MAX_BUNDLE_BYTES", 100)
    with pytest.raises(Refusal, match=said):
        hand_in(content)
    assert list(inbox.iterdir()) == []


def test_the_command_tells_how_the_last_update_went(inbox, machine):
    record(machine.system_dir, UpdateState(UpdateStage.ROLLED_BACK, "B", "2"))
    assert CliRunner().invoke(system.engine, ["update"]).output.splitlines() == [
        "Version 1 is running.",
        "Version 2 did not prove healthy, so the system before it is back.",
    ]
    places.VERSION_FILE.unlink()
    assert CliRunner().invoke(system.engine, ["update"]).exit_code == Cause.NOT_PERMITTED
