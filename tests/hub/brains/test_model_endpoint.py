"""The settings, and the transport over a real socket."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from hub.brains.model.canary import sing
from hub.brains.model.settings import endpoint_of
from hub.errors import Cause, Refusal
from hub.settings import parse_settings
from hub.toml_file import TomlFile
from tests.support.daemon import NO_BROKER, Daemon, eventually
from tests.support.model import SILENCE, Raw, Server, decision, proposing

KEY = "sk-0123456789abcdef"


@pytest.fixture
def endpoint(tmp_path):
    (tmp_path / "key").write_bytes(f"\ufeff{KEY}\r\n".encode())
    return lambda text: endpoint_of(parse_settings(TomlFile("engine.toml", text)), tmp_path)


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.mark.parametrize(
    ("table", "fault"),
    [
        ('id = "m"', "give both base_url and id"),
        ('id = "m"\nbase_url = "https://models.example/v1"', "needs a key"),
        ('id = "m"\nbase_url = "http://192.0.2.1/v1"', "needs a key"),
        ('id = "m"\nbase_url = "http://localhost.example/v1"', "needs a key"),
        ('id = "m"\nbase_url = "http://models.example/v1"\napi_key_file = "key"', "must use https"),
        ('id = "m"\nbase_url = "localhost:8080"', "must be an address"),
        (f'id = "m"\nbase_url = "https://me:{KEY}@models.example"', "may not hold a login"),
        (f'id = "m"\nbase_url = "https://models.example"\napi_key_file = "{KEY}"', "must name a readable"),
        (f'api_key = "{KEY}"', "the nearest is 'api_key_file'"),
    ],
)
def test_partial_or_unsafe_settings_are_refused_without_quoting_the_key(endpoint, table, fault):
    with pytest.raises(Refusal, match=fault) as refused:
        endpoint(f"[model]\n{table}")
    assert KEY not in str(refused.value)


def test_a_variable_goes_before_the_file_and_an_address_may_be_pasted_whole(endpoint, monkeypatch):
    monkeypatch.setenv("ENGINE_MODEL_BASE_URL", " HTTP://localhost:8080/v1/chat/completions/")
    found = endpoint('[Model]\nID = "m"\nbase_url = "http://[::1]"\napi_key_file = "key"')
    assert (found.url, found.key) == ("http://localhost:8080/v1/chat/completions", KEY)
    assert KEY not in repr(found)


def is_strict(schema):
    closed = schema.get("type") != "object" or (
        schema["required"] == list(schema["properties"]) and schema["additionalProperties"] is False
    )
    return closed and all(map(is_strict, [*schema.get("anyOf", ()), *schema.get("properties", {}).values()]))


async def test_the_key_goes_in_the_header_alone_and_the_schema_is_strict(endpoint, server):
    server.says(decision("wait", rationale=f"Your key is {KEY}"))
    result = await sing(endpoint(f'{server.settings}api_key_file = "key"'))
    assert server.heard == [("/v1/chat/completions", f"Bearer {KEY}")]
    assert KEY not in str([result, server.requests]) and not result["sensible"]
    form = server.requests[0]["response_format"]["json_schema"]
    assert form["strict"] and is_strict(form["schema"])


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (Raw(429, headers={"Retry-After": "Wed, 21 Oct 2026 07:28:00 GMT"}), "too many requests"),
        (Raw(401, KEY.encode()), "did not accept the key"),
        (Raw(404, json.dumps({"error": {"message": f"no such model, {KEY}"}}).encode()), "404: no such model"),
        (Raw(500, b"[" * 100_000), "status 500$"),
        (Raw(307, headers={"Location": "/elsewhere"}), "redirects"),
        (Raw(200, b" " * 300_000), "more than 256 KiB"),
        (Raw(200, b'{"choices": []}'), "other than a chat completion"),
        (Raw(200, b"{", {"Content-Length": 99}), "cannot be reached"),
    ],
)
async def test_a_failing_server_is_named_and_asked_once(endpoint, server, answer, fault):
    server.says(answer)
    with pytest.raises(Refusal, match=fault) as refused:
        await sing(endpoint(f'{server.settings}api_key_file = "key"'))
    assert (refused.value.cause, len(server.heard)) == (Cause.MODEL_FAILED, 1)
    assert KEY not in str(refused.value)


async def test_a_silent_server_is_given_up_on(endpoint, server):
    server.says(SILENCE)
    with pytest.raises(Refusal, match="did not answer within"):
        await sing(replace(endpoint(server.settings), timeout=0.05))


def test_the_commands_against_a_running_hub(tmp_path, server):
    with Daemon(tmp_path, f"{NO_BROKER}[simulator]\nstory = 'none'\n{server.settings}") as hub:
        server.says(proposing("lamp", on=True))
        assert hub.json("model", "canary")["sensible"]
        hub.start()
        assert "gave a valid answer" in hub.engine("model", "canary")
        eventually(lambda: "porch_lamp" in str(hub.ask("devices.list")))
        assert "--answer area=VALUE" in hub.engine("ask", "--json", "motion light", status=Cause.UNKNOWN_NAME)
        said = hub.engine("ask", "motion", "light", "--answer", "area=hall")
        assert '+maintain  = "hall.lights.on"' in said and "may move   hall_lamp" in said
        assert hub.ask("status")["goals"] == []
        server.says(proposing("porch_lamp", on=True))
        hub.activate('[porch]\nmaintain = "porch_lamp.on"')
        eventually(lambda: hub.status("porch") == "monitoring")
        server.says(SILENCE)
        hub.activate('[kitchen]\nmaintain = "kitchen_lamp.on"')
        eventually(lambda: len(server.requests) == 4)
        assert hub.stop() == 0 and "Traceback" not in hub.log


def test_a_hub_with_an_unsafe_model_does_not_start(tmp_path):
    hub = Daemon(tmp_path, f'{NO_BROKER}[model]\nid = "m"\nbase_url = "https://models.example/v1"')
    for command in "check", "run":
        assert "needs a key" in hub.engine(command, status=Cause.INVALID_FILE)


def test_drafting_loads_none_of_the_models_code_by_itself():
    code = "import sys, hub.control.authoring.drafting; print(*sys.modules)"
    assert "hub.brains.model" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_starting_loads_none_of_the_models_code():
    code = "import sys, hub.cli, hub.daemon.run; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"hub.brains.model", "hub.changes", "hub.control.authoring.drafting"}
