"""The tutorial's own commands, but for its two installs, which here use no network."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.engine_sdk.command import engine_plugin
from tests.support.daemon import NO_BROKER, Daemon, eventually

TUTORIAL = (Path(__file__).parents[2] / "docs/plugins/tutorial.md").read_text()
SHOWN = re.findall(r"```text\n(.*?)\n```", TUTORIAL, re.DOTALL)


def install(project, site):
    options = ["--quiet", "--no-index", "--no-build-isolation", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, project], check=True, capture_output=True)
    return {"PYTHONPATH": str(site)}


@pytest.mark.slow
def test_following_the_tutorial_a_generated_plugin_keeps_a_goal(tmp_path):
    _, make, configure, run, activate, empty, sabotage = re.findall(r"```sh\n(.*?)```", TUTORIAL, re.DOTALL)
    tank = tmp_path / "hub/state/plugins/my_world/tank.json"

    def typed(commands):
        path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        done = subprocess.run(["sh", "-ec", commands], cwd=tmp_path, env=hub.env | path, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    def filled():
        return tank.exists() and json.loads(tank.read_text())["level"] == 60 and hub.status("water") == "monitoring"

    with Daemon(tmp_path / "hub") as hub:
        assert typed(make.replace("pip install", "true"))[0] == 0
        hub.env |= install(tmp_path / "my-world", tmp_path / "site")
        assert (typed(configure)[0], run) == (0, "engine run\n")
        hub.start()
        status, output = typed(activate)
        assert status == 0 and re.search(r"my_world +example.my-world +0.1.0 +running", output), output
        eventually(filled)
        eventually(lambda: SHOWN[0] in hub.engine("why", "water"))
        typed(empty)
        eventually(tank.exists)
        hub.kill()
        hub.start()
        eventually(filled)
        assert len(json.loads(tank.read_text())["fills"]) == 1
    status, output = typed(sabotage)
    assert status == 12 and SHOWN[1] in output


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    folder = tmp_path_factory.mktemp("projects")
    for template in "full", "specialist":
        engine_plugin("init", f"my-{template}", "--template", template, cwd=folder)
        env = install(folder / f"my-{template}", folder / "site")
    return env | {"PROJECTS": str(folder)}


def test_the_other_projects_pass_their_own_tests_and_keep_the_goals_of_their_readmes(tmp_path, env):
    projects = [Path(env["PROJECTS"], name) for name in ("my-full", "my-specialist")]
    goals = "".join(
        re.findall(r"```toml\n(.*?)```", (each / "README.md").read_text(), re.DOTALL)[0] for each in projects
    )
    for project in projects:
        subprocess.run([sys.executable, "-m", "unittest", "discover", "tests"], cwd=project, check=True)
    settings = f"{NO_BROKER}[my_full]\nfill_seconds = 0.1\n[my_specialist]\n[simulator]\nstory = 'none'"
    with Daemon(tmp_path, settings, env) as hub:
        hub.start()
        hub.activate(goals.replace("<= 65", "<= 20"))  # so that a bathroom nobody has used is too damp
        eventually(lambda: hub.status("water") == "monitoring")
        intents = [each["body"] for each in hub.ask("log", limit=1000)["entries"] if each["kind"] == "intent"]
        assert {each["by"]: each["text"] for each in intents} == {
            "my_full.specialist": "set tank to level 60",
            "my_specialist.specialist": "set bathroom_fan to on",
        }
