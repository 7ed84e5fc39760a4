"""An owner's session with the real command, on the simulated house."""

import csv
import shutil
from pathlib import Path

import pytest

from tests.support.daemon import NO_BROKER, Daemon, eventually

CONFIG = Path(__file__).parents[2] / "config"
GOALS = """
    [porch]
    when      = "house.evening"
    maintain  = "porch_lamp.on"
    otherwise = "porch_lamp.off"

    [guest]
    when      = "house.guest"
    maintain  = "front_lock.unlocked"
"""


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("hub"), f'{NO_BROKER}[simulator]\nstory = "none"') as hub:
        hub.start()
        hub.activate(GOALS)
        yield hub


def test_status_and_the_world_have_the_documented_shape(hub):
    status = hub.json("status")
    assert status["mode"] == "supervised"
    assert all({"id", "status", "reason"} <= each.keys() for each in status["goals"])
    world = hub.json("world", "observe")
    lamp = next(each for each in world["entities"] if each["device"] == "study_lamp" and each["type"] == "light")
    assert world["revision"] > 0 and lamp["area"] == "study" and {"id", "name", "origin"} <= lamp.keys()
    assert {"value", "unit", "grade", "observed_at"} <= lamp["observations"]["brightness"].keys()
    assert "study_lamp" in hub.engine("world", "observe") and "porch" in hub.engine("status")


def test_a_flag_lights_the_porch_and_why_log_and_history_tell_of_it(hub):
    hub.engine("house", "Evening", "true")
    eventually(lambda: "it worked" in hub.ask("why", name="porch_lamp")["text"])
    told = hub.engine("why", "Porch Lamp")
    for part in "The goal porch set porch_lamp to on", "house.evening", "the mandate porch@1", "it worked":
        assert part in told
    assert "The owner set house.evening to true" in hub.engine("log")
    assert hub.json("log", "--verify")["entries"] > 0
    rows = list(csv.reader(hub.engine("history", "porch_lamp.on", "--csv").splitlines()))
    assert "true" in rows[-1]
    assert "On once" in hub.engine("history", "porch_lamp", "--summary")
    assert "no      “Guest” is on" in hub.engine("why", "front_lock", "--not")
    [command] = hub.engine("log", "--about", "Porch lamp", "--by", "porch", "--search", "set to on").splitlines()
    assert command.endswith("The goal porch set porch_lamp to on.")


def test_energy_has_a_row_for_each_day_and_each_meter(hub):
    use = hub.json("energy")
    assert len(use["days"]) == 7 and use["devices"]
    told = hub.engine("energy", "--count", use["devices"][0]["name"], "nothing")
    assert "not counted" in told and all(each["label"] in told for each in use["devices"])


def test_a_replay_tells_when_a_goal_would_have_fired(hub, tmp_path):
    file = tmp_path / "party.toml"
    file.write_text('[party]\nwhen = "house.party"\nachieve = "hall_lamp.on"')
    hub.ask("flags.set", flag="party", value=True)
    told = hub.engine("setup", file, "--replay", "7d")
    for part in "would have fired once", "set hall_lamp to on", "Effects are not simulated", "History begins":
        assert part in told
    assert hub.json("setup", file, "--replay", "7d")["replay"]["goals"][0]["fired"] == 1
    assert hub.status("party") is None


def test_devices_are_set_named_and_placed(hub):
    assert "reports" in hub.engine("devices", "set", "kitchen_lamp", "brightness=40")
    hub.engine("devices", "assign", "kitchen_lamp", "--name", "Café lamp", "--area", "Dining Room")
    shown = hub.json("devices", "show", "cafe_lamp")
    assert shown["area"] == "dining_room" and "brightness 40" in shown["state"]
    assert "cafe_lamp" in hub.engine("devices", "list") and "dining_room" in hub.engine("devices", "show", "cafe_lamp")


def test_an_approval_is_listed_and_answered(hub):
    hub.engine("house", "guest", "true")
    [asked] = eventually(lambda: hub.ask("approvals.list")["approvals"])
    assert asked["id"] in hub.engine("approvals", "list")
    hub.engine("approvals", "approve", asked["id"])
    eventually(lambda: hub.status("guest") == "monitoring")


def test_goals_are_paused_resumed_and_retired_only_with_prune(hub, tmp_path):
    (extra := tmp_path / "extra.toml").write_text('[extra]\nmaintain = "bathroom_lamp.on"')
    assert "set bathroom_lamp to on" in hub.engine("setup", extra) and hub.status("extra") is None
    hub.engine("setup", extra, "--activate")
    assert "paused" in hub.engine("goals", "pause", "extra")
    assert "paused" not in hub.engine("goals", "resume", "extra")
    assert "bathroom_lamp" in hub.engine("goals", "show", "extra") + hub.engine("goals", "list")
    assert "until --prune: extra" in hub.engine("setup", "--activate") and hub.status("extra")
    hub.engine("setup", "--activate", "--prune")
    assert hub.status("extra") is None


def test_refusals_have_a_cause_and_an_exit_status(hub, tmp_path):
    (wrong := tmp_path / "wrong.toml").write_text('[a]\nmaintain = "hall_lamp.on"\nlinger_ = "2m"\nprioritie = 1')
    assert f"engine: INVALID_FILE: {wrong}:4: a.prioritie: unknown key; the nearest is 'priority'" in hub.engine(
        "check", wrong, status=3
    )
    assert hub.engine("status", "--dir", tmp_path, status=4).startswith("engine: NO_HUB: ")
    assert hub.engine("run", status=5).startswith("engine: ALREADY_RUNNING: ")
    assert "the nearest is 'porch'" in hub.engine("goals", "show", "proch", status=6)
    assert hub.engine("devices", "set", "hall_motion", "on", status=8).startswith("engine: NOT_PERMITTED: ")
    assert hub.engine("devices", "set", "hall_lamp", "sideways", status=10).startswith("engine: INVALID_VALUE: ")
    hub.engine("autonomy", "mode", "reckless", status=2)


def test_plugins_are_listed_and_inspected(hub):
    states = {each["id"]: each["state"] for each in hub.json("plugins", "list")["plugins"]}
    assert states["engine.home"] == "running" and states["engine.mqtt"] == "off"
    assert "home.light" in hub.engine("plugins", "inspect", "engine.home")


@pytest.mark.slow
def test_simulate_plays_a_day_of_the_cookbook_with_no_hub(tmp_path):
    shutil.copytree(CONFIG / "goals", tmp_path / "goals")
    day = Daemon(tmp_path).engine("simulate", CONFIG / "engine.toml", *sorted((tmp_path / "goals").iterdir()))
    for line in "The goal motion_light set hall_lamp to on (try 2)", "Washer has finished", "The porch lamp is back":
        assert line in day


def test_files_as_notepad_saves_them_mean_the_same(hub, tmp_path):
    typed = '\ufeff[Porch]\r\nWhen = " House.Evening "\r\nMAINTAIN="porch_lamp.on"\r\notherwise  = "Porch_Lamp.OFF"\r\n'
    (file := tmp_path / "Porch.TOML").write_bytes(typed.encode())
    assert [each["change"] for each in hub.json("setup", file)["goals"]] == ["unchanged"]
    file.write_bytes(typed.encode("utf-16"))
    assert "save the file as UTF-8" in hub.engine("setup", file, status=3)
