"""The grid world, by the commands of its page, in a real hub."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.engine_sdk.test_tutorial import install
from tests.support.daemon import Daemon, eventually
from tests.support.installed import SOURCE

pytestmark = pytest.mark.slow
PAGE = (SOURCE / "docs/plugins/grid.md").read_text()


def test_the_robot_goes_round_walls_and_through_a_kill_and_admits_a_cell_out_of_reach(tmp_path):
    cell, goal = tmp_path / "hub/state/plugins/grid_world/cell.txt", tmp_path / "hub/goals/trip.toml"

    def entries(kind):
        return [each["body"] for each in hub.ask("log", limit=1000)["entries"] if each["kind"] == kind]

    with Daemon(tmp_path / "hub", env=install(SOURCE / "docs/plugins/grid", tmp_path / "site")) as hub:
        commands = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)[0].replace("pip install", "true")
        env = hub.env | {"CHECKOUT": str(SOURCE), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        subprocess.run(["sh", "-ec", commands], env=env, check=True)
        hub.start()
        eventually(lambda: hub.ask("setup", activate=True))
        eventually(cell.exists)
        hub.kill()
        assert cell.read_text() not in ("a1", "c1")

        hub.start()
        eventually(lambda: hub.status("trip") == "completed")
        assert cell.read_text() == "c1"
        steps = {each["attempt"]: each["text"][-2:] for each in entries("intent")}
        rulings = {(steps[each["attempt"]], each["receipt"], each["result"]) for each in entries("outcome")}
        assert rulings >= {("b2", "succeeded", "no_effect"), ("b3", "succeeded", "reported")}, rulings

        goal.write_text(goal.read_text().replace("c1", "d4"))
        hub.engine("setup", "--activate")
        eventually(lambda: re.findall(r"```text\n(.*?)\n```", PAGE, re.DOTALL)[1] in hub.engine("why", "trip"))
        assert (hub.status("trip"), cell.read_text() == "d4") == ("degraded", False)
