"""The official client starts the real `engine mcp`, which asks a real daemon."""

import os
import re
import subprocess
import sys

from click.testing import CliRunner
from mcp import Client, StdioServerParameters

from hub.cli import engine
from hub.errors import Cause
from tests.hub.web.client import url_of
from tests.support.daemon import NO_BROKER, Daemon, eventually

GOAL = '[porch]\nmaintain = "porch_lamp.on"\n'


async def test_a_draft_does_nothing_until_an_owner_accepts_it(tmp_path):
    def lamp_is_on():
        shown = hub.ask("devices.show", name="porch_lamp")
        return shown and shown["entities"][0]["observations"]["on"]["value"]

    with Daemon(tmp_path / "hub", f"{NO_BROKER}[simulator]\nstory = 'none'") as hub:
        hub.start(PYTHONPROFILEIMPORTTIME="1")
        eventually(lambda: lamp_is_on() is False)
        (tmp_path / "token").write_text("\ufeff" + hub.ask("tokens.create", name="Helper")["token"] + "\r\n")
        command = StdioServerParameters(
            command=str(hub.program),
            args=["mcp", "--token-file", str(tmp_path / "token")],
            env={"ENGINE_URL": url_of(hub), "ENGINE_DIR": str(tmp_path / "laptop")},
        )
        async with Client(command, mode="legacy") as client:
            tools = (await client.list_tools()).tools
            assert all(tool.description and tool.title and tool.annotations for tool in tools)
            assert {tool.name for tool in tools if not tool.annotations.read_only_hint} == {
                *("set_device", "set_scene", "set_house_value", "hand_back", "draft_goal", "withdraw_draft")
            }
            assert not (await client.call_tool("draft_goal", {"text": GOAL})).is_error
            [draft] = hub.ask("drafts.list")["drafts"]
            assert draft["by"] == "assistant:helper" and hub.ask("goals.list")["goals"] == [] and not lamp_is_on()
            hub.engine("drafts", "accept", draft["id"], status=Cause.INVALID_VALUE, input="y\n")
            shown = hub.engine("drafts", "show", draft["id"])
            assert "assistant helper" in shown and re.search(r"may move +porch_lamp", shown)
            hub.engine(*shown.rpartition(": engine ")[2].split())
            eventually(lamp_is_on)
            assert "porch is " in (await client.call_tool("list_goals")).content[0].text
        imported = set(re.findall(r"(?m)^import time:.*\| +(\S+)$", hub.log))
        assert "hub.web.api" in imported and not imported & {"mcp", "hub.mcp"}


def test_without_a_token_it_does_not_start(tmp_path):
    for arguments, cause in ([], Cause.NOT_PERMITTED), (["--token-file", "engine_secret"], Cause.INVALID_FILE):
        done = CliRunner().invoke(engine, ["mcp", "--dir", str(tmp_path), *arguments], env={"ENGINE_TOKEN": " "})
        assert (done.exit_code, done.stdout) == (cause, "") and "secret" not in done.stderr


def test_without_the_extra_it_says_how_to_install_it(tmp_path):
    script = "import sys; sys.modules['mcp'] = None; import hub.cli; hub.cli.main()"
    env = os.environ | {"ENGINE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script, "mcp"], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "") and "pip install '.[mcp]'" in done.stderr
    assert "Traceback" not in done.stderr
