"""Flows on the page and operations in the API, with the broker's and ntfy's own."""

import json
import re
import socket
import tomllib
from dataclasses import replace

import pytest

from engine_sdk.flows import FlowRequest, Situation
from hub.control.connections.flows.state import state_of
from hub.places import BROKER_SECRET, BROKER_USER
from integrations.mqtt.setup import APPLIANCE_BROKER, run_flow
from tests.hub.web.client import Client
from tests.support.flows import ENTER, follow, press
from tests.support.mosquitto import Mosquitto, free_port, until


def saved(home, table):
    return tomllib.loads((home.directory / "engine.toml").read_text())[table]


async def page_of(owner, title):
    return await follow(owner, await owner.get("/more"), title)


async def test_an_offer_leads_to_a_form_that_keeps_what_was_typed(home, owner):
    (home.directory / "front.door").touch()
    await home.ask("flows.list")
    form = await follow(owner, await owner.get("/"), "Set up")
    assert "&lt;b&gt;front&lt;/b&gt; door" in form.source
    tested = await press(owner, form, "Test", key="wrong", side="east")
    refused = await press(owner, tested, ENTER)
    assert "It answers" in tested.text and "The key does not open the door" in refused.text
    assert "Running: True, east True" in (await press(owner, refused, ENTER, key="right")).text
    assert "A coop was found" not in (await owner.get("/add-device")).text


def step_of_first_visit(seen):
    return re.findall(r'href="([^"?]+)\?welcome" aria-current="step"', seen.source)


async def test_the_steps_of_the_first_visit_stay_through_an_offer_and_its_form(home, owner):
    (home.directory / "front.door").touch()
    await home.ask("flows.list")
    form = await follow(owner, await owner.get("/add-device?welcome"), "Set up")
    refused = await press(owner, form, ENTER, key="wrong", side="east")
    done = await press(owner, refused, ENTER, key="right")
    assert [step_of_first_visit(seen) for seen in (form, refused, done)] == [["/devices"]] * 3
    assert step_of_first_visit(await follow(owner, await owner.get("/more"), "Broker")) == []


async def test_each_way_on_from_a_step_of_the_first_visit_shows_where_it_is(owner):
    for start, step in ("/add-device", "/devices"), ("/recipes", "/recipes"):
        content = (await owner.get(f"{start}?welcome")).source.partition("</h1>")[2]
        ways = re.findall(r'<a class="(?:row|card)[^"]*" href="([^"]+)"', content)
        assert ways
        for way in ways:
            expected = "/settings/broker" if "mqtt.broker" in way else step
            assert step_of_first_visit(await owner.get(way)) == [expected], way
    broker = await press(owner, await owner.get("/settings/broker?welcome"), "I have a broker already")
    assert step_of_first_visit(broker) == ["/settings/broker"]


async def test_a_step_of_a_hub_that_has_forgotten_it_leads_back_to_the_first(home, owner):
    form = await press(owner, await page_of(owner, "Broker"), "I have a broker already")
    state_of(home.hub).runs.clear()
    for seen in await owner.get(form.path), await press(owner, form, ENTER, host="127.0.0.1"):
        assert seen.path == "/settings/broker" and "begin again" in seen.text


async def test_a_token_stays_with_its_server_and_is_asked_for_at_another(home, owner):
    port = free_port()
    page = await page_of(owner, "Notifications")
    page = await press(owner, page, ENTER, server=f"http://localhost:{port}", token="tk_1")
    token = saved(home, "ntfy")["token_file"]
    page = await press(owner, page, ENTER, server=f"http://LOCALHOST:{port}/")
    assert saved(home, "ntfy")["token_file"] == token and "tk_1" not in page.source
    asked = await press(owner, page, ENTER, server=f"http://127.0.0.1:{port}")
    assert "type a token for this one" in asked.text and (home.directory / token).read_text() == "tk_1\n"
    page = await press(owner, asked, ENTER, no_token="on")
    assert "token_file" not in saved(home, "ntfy") and not (home.directory / token).exists()
    assert "cannot be reached" in (await press(owner, page, "Send a test")).text


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ({"topic": "my home"}, "as in my-home"),
        ({"topic": "https://ntfy.example/Our House/"}, "as in our-house"),
        ({"token": "two words"}, "The access token must hold one word"),
        ({"server": "ftp://127.0.0.1"}, "Server must be an address such as"),
        ({"server": "http://me:secret@127.0.0.1"}, "may not hold a login"),
    ],
)
async def test_advice_speaks_of_the_form_and_not_of_files(home, owner, typed, advice):
    page = await owner.post("/plugins", name="ntfy", on="true")
    refused = await press(owner, page, ENTER, **{"server": "http://127.0.0.1:1"} | typed)
    assert advice in refused.text and not re.search(r"_file|\.toml|\[ntfy|plugin ntfy", refused.text)


@pytest.fixture
def _patient_page(monkeypatch):
    """The page waits for the first try to connect, however busy the machine is."""
    monkeypatch.setattr("integrations.mqtt.plugin.FIRST_TRY_SECONDS", 20)


@pytest.mark.usefixtures("_patient_page")
async def test_the_broker_is_in_use_only_while_it_runs(home, owner):
    off = await page_of(owner, "Broker")
    assert "Not running" in off.text and ">in use<" not in off.source
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = await press(owner, off, ENTER, port=other.getsockname()[1])
    assert "choose another port" in taken.text and "Not running" in taken.text and "[mqtt]" not in taken.text
    assert ">in use<" in (await press(owner, taken, ENTER, port=free_port())).source
    await owner.post("/plugins", name="mqtt", on="false")
    assert ">in use<" not in (await page_of(owner, "Broker")).source


async def test_a_broker_that_has_not_answered_yet_is_not_in_use(home, owner):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        table = f"host = '127.0.0.1'\nport = {silent.getsockname()[1]}\nenabled = false"
        (home.directory / "engine.toml").write_text(f"[mqtt]\n{table}\n")
        page = await press(owner, await page_of(owner, "Broker"), "Turn MQTT on")
    assert re.search("Connecting|Not connected", page.text) and ">in use<" not in page.source


@pytest.mark.usefixtures("_patient_page")
async def test_a_broker_of_ones_own_on_this_machine_keeps_its_password_and_has_a_way_back(
    home, owner, tmp_path_factory
):
    home.hub.settings.web.__dict__["host"] = "127.0.0.2"  # so that the broker opens to no real network
    with Mosquitto(tmp_path_factory.mktemp("broker") / "it", login=("engine", "s3cret")) as broker:
        form = await press(owner, await page_of(owner, "Broker"), "I have a broker already")
        page = await press(owner, form, ENTER, host="127.0.0.1", port=broker.port, username="engine", password="s3cret")
        assert ">in use<" in page.source and "s3cret" not in page.source
        moved = await press(owner, await press(owner, page, "Change it"), ENTER, host="localhost")
        assert "type it again" in moved.text
        back = await press(owner, await page_of(owner, "Broker"), "Use the built-in broker")
        taken = await press(owner, back, ENTER, port=broker.port)
        assert "choose another port" in taken.text and saved(home, "mqtt")["host"] == "127.0.0.1"
        page = await press(owner, taken, ENTER, port=free_port())
    await until(lambda: not home.hub.host.problem("mqtt"))
    assert ">in use<" in page.source and "host" not in saved(home, "mqtt")
    assert (
        [it.read_text() for it in home.directory.glob("secrets/*")] == [f"{page.value('c-password')}\n"] != ["s3cret\n"]
    )


def test_the_broker_flow_knows_the_login_that_the_appliance_makes():
    assert {
        "host": "127.0.0.1",
        "username": BROKER_USER,
        "password_file": f"secrets/{BROKER_SECRET}",
    } == APPLIANCE_BROKER


async def test_the_api_has_a_plugins_operations_and_none_of_its_flows(home, coop, door):
    token = (await home.ask("tokens.create", name="reader", read_only=True))["token"]
    async with Client(door.url, headers={"Authorization": f"Bearer {token}"}) as reader:
        assert json.loads((await reader.get("/api/v1/coop?most=0")).source) == {"hens": []}
        assert (await reader.request("POST", "/api/v1/coop/feed", json={"hen": "berta"})).status == 403
        paths = json.loads((await reader.get("/api/v1/openapi.json")).source)["paths"]
    assert "hens" in str(paths["/api/v1/coop"]["get"]["responses"]) and not any("flows" in it for it in paths)
    token = (await home.ask("tokens.create", name="writer"))["token"]
    async with Client(door.url, headers={"Authorization": f"Bearer {token}"}) as writer:
        await writer.request("POST", "/api/v1/coop/feed", json={"hen": "berta", "grams": 5})
    assert coop.fed == [5]


async def test_on_the_appliance_the_way_back_leads_to_its_own_mosquitto(home):
    (home.directory / "secrets").mkdir()
    (home.directory / APPLIANCE_BROKER["password_file"]).write_text("made at first boot")
    table = {"host": "127.0.0.1", "port": free_port(), "username": "me"}
    situation = Situation(settings=table, running=True, appliance=True, hub_dir=str(home.directory))
    back = await run_flow(FlowRequest(flow="mqtt.broker", step="ask_port", situation=situation))
    table = {it.keys[0]: it.value for it in back.settings if it.value is not None}
    assert table == APPLIANCE_BROKER
    shown = await run_flow(FlowRequest(flow="mqtt.broker", situation=replace(situation, settings=table)))
    assert {it.label: it.text for it in shown.items}["Password"] == "made at first boot"
