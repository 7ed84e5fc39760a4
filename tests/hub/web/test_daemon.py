"""The page of a real `engine run`: its socket, and the settings that it rewrites."""

import json
import re
import socket
import ssl
import subprocess
import tomllib
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web

from tests.hub.web.client import PASSWORD, Client, code_of, url_of
from tests.support.daemon import Daemon
from tests.support.flows import ENTER, press
from tests.support.mosquitto import Mosquitto, free_port, until


@pytest.fixture
def daemon(tmp_path):
    with Daemon(tmp_path / "hub") as daemon:
        yield daemon


def settings(daemon, old=None, new=None):
    path = daemon.directory / "engine.toml"
    if old:
        path.write_text(path.read_text().replace(old, new))
    return tomllib.loads(path.read_text())


async def claimed(daemon):
    daemon.start()
    client = Client(url_of(daemon))
    await client.post("/claim", code=code_of(daemon), password=PASSWORD)
    return client


async def test_the_api_answers_a_token_from_the_command_line_and_is_loaded_only_then(daemon):
    daemon.start()
    token, maps = daemon.engine("token", "create", "My script"), Path(f"/proc/{daemon.process.pid}/maps")
    assert re.fullmatch(r"\w{40,}\n", token) and "aiohttp" not in maps.read_text()
    async with Client(url_of(daemon), headers={"Authorization": f"Bearer {token.strip()}"}) as program:
        assert json.loads((await program.get("/api/v1/status")).source) == daemon.json("status")
        assert "aiohttp" in maps.read_text() and "my_script" in daemon.engine("token", "list")
        daemon.engine("token", "revoke", "my_script")
        assert (await program.get("/api/v1/status")).status == 401
        subprocess.run([daemon.program, "password"], env=daemon.env, input=f"{PASSWORD}\r\n", text=True, check=True)  # noqa: ASYNC221
        assert (await program.post("/login", password=PASSWORD)).path == "/"
        assert daemon.stop() == 0 and "Traceback" not in daemon.log


def test_a_taken_port_is_named(daemon):
    with socket.create_server(("127.0.0.1", 0)) as other:
        settings(daemon, "port = 0", f"port = {other.getsockname()[1]}")
        assert re.search(r"engine.toml:2: web.port: .* another program has that port", daemon.engine("run", status=9))


async def test_tls_with_the_owners_certificate_and_name(daemon):
    settings(daemon, "port = 0", 'port = 0\nnames = ["Hub.Example"]\ncertificate_file = "c.pem"\nkey_file = "k.pem"')
    assert "certificate and its key cannot be used" in daemon.engine("run", status=3)
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=hub -keyout k.pem"
    made = f"{request} -out c.pem -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(made.split(), cwd=daemon.directory, check=True, capture_output=True)  # noqa: ASYNC221
    daemon.start()
    trusting = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=daemon.directory / "c.pem"))
    async with Client(url_of(daemon), connector=trusting) as client:
        assert (await client.get("/healthz", headers={"Host": "hub.example"})).status == 200
        await client.post("/claim", code=code_of(daemon), password=PASSWORD)
        [cookie] = client.http.cookie_jar
        assert client.url.startswith("https:") and cookie["secure"] and cookie["httponly"]


async def test_a_new_time_zone_holds_at_once_in_the_same_process(daemon):
    settings(daemon, "[mqtt]", "# mine\n[Home]\nTimeZone = 'UTC'  # for now\n[mqtt]")
    async with await claimed(daemon) as owner:
        wrong = await owner.post("/settings/place", timezone="Europe/Amsterdm", latitude="52,4", longitude="4.9")
        assert "the nearest is 'Europe/Amsterdam'" in wrong.text and wrong.value("latitude") == "52,4"
        page = await owner.post("/settings/place", timezone="asia/tokyo", latitude="35,7", longitude="139.7")
    assert "in Asia/Tokyo" in page.text and daemon.process.poll() is None
    assert settings(daemon)["Home"] == {"TimeZone": "Asia/Tokyo", "latitude": 35.7, "longitude": 139.7}
    assert "# for now" in (daemon.directory / "engine.toml").read_text()


def test_the_command_line_sets_the_place_and_a_plugins_settings(daemon):
    daemon.start()
    daemon.engine("place", "--timezone", "new york", "--latitude", "40.7 N, 74 W")
    assert daemon.ask("clock")["timezone"] == "America/New_York" and settings(daemon)["home"]["longitude"] == -74
    daemon.engine("place", "--timezone", "Atlantis", status=10)
    daemon.engine("plugins", "set", "energy", "no_such_key=1", status=3)
    daemon.engine("plugins", "disable", "context")
    assert daemon.ask("plugins.inspect", name="context")["state"] == "off" and "energy" not in settings(daemon)


async def test_a_broker_is_used_only_if_it_lets_the_hub_in(daemon, tmp_path):
    with Mosquitto(tmp_path / "broker", login=("me", "s3cret word")) as broker:
        async with await claimed(daemon) as owner:
            given = {"host": "127.0.0.1", "port": str(broker.port), "username": "me"}
            form = await press(owner, await owner.get("/settings/broker"), "I have a broker already")
            wrong = await press(owner, form, "Use this broker", **given, password="wrong")
            assert "not authorized" in wrong.text and settings(daemon)["mqtt"] == {"enabled": False}
            tested = await press(owner, wrong, "Test the connection", password="s3cret word")
            assert "lets the hub in" in tested.text
            used = await press(owner, tested, ENTER)
            assert "in use" in used.text and "s3cret" not in used.source
            assert "in use" in (await press(owner, await press(owner, used, "Change it"), ENTER)).text
            diagnostics = (await owner.get("/health/diagnostics")).source
        await until(lambda: (broker.folder / "mosquitto.log").read_text().count("u'me'") >= 5)
    [secret] = (daemon.directory / "secrets").iterdir()
    assert secret == daemon.directory / settings(daemon)["mqtt"]["password_file"]
    assert secret.stat().st_mode & 0o777 == 0o600 and "s3cret" not in diagnostics + daemon.log


async def test_the_built_in_broker_gets_a_login_to_copy(daemon):
    port = free_port()
    settings(daemon, "enabled = false\n[mqtt]\nenabled = false", f"enabled = false\n[mqtt]\nport = {port}")
    settings(daemon, "[web]", "[web]\nhost = '127.0.0.2'")
    async with await claimed(daemon) as owner:
        page = await press(owner, await owner.get("/settings/broker"), "Open it to my network")

    def publish(password):
        login = ["-u", page.value("c-username"), "-P", password]
        return subprocess.run(["mosquitto_pub", "-h", "127.0.0.2", "-p", page.value("c-port"), *login, "-t", "a", "-n"])

    assert publish(page.value("c-password")).returncode == 0 and publish("wrong").returncode != 0


async def test_notifications_are_set_up_tested_and_kept_out_of_diagnostics(daemon, aiohttp_server):
    async def receive(request):
        heard.append((request.headers.get("Authorization"), request.path + await request.text()))
        return web.json_response({})

    heard, app = [], web.Application()
    app.router.add_post("/{topic:.*}", receive)
    server = str((await aiohttp_server(app)).make_url("")).rstrip("/")
    async with await claimed(daemon) as owner:
        form = await owner.get("/settings/notifications")
        wrong = await press(owner, form, ENTER, topic="no spaces", server=server, token="tk_hidden")
        assert wrong.status == 400 and "ntfy" not in settings(daemon) and not [*daemon.directory.glob("secrets/*")]
        on = await press(owner, wrong, ENTER, topic="hidden-topic", server=server, token="tk_hidden")
        tested = await press(owner, on, "Send a test")
        [(authorization, message)] = await until(lambda: heard)
        assert authorization == "Bearer tk_hidden" and "hidden-topic" in message and "a test" in message
        assert not re.search("hidden-topic|tk_hidden", (await owner.get("/health/diagnostics")).source + daemon.log)
        await press(owner, tested, "Turn off")
    assert daemon.ask("plugins.inspect", name="ntfy")["state"] == "off"


async def test_a_typed_template_becomes_a_goal_with_a_plotted_plan(daemon):
    tariff = "[energy]\nschedule = [{from = '07:00', price = 0.3}, {from = '23:00', price = 0.1}]"
    settings(daemon, "[mqtt]", f"[simulator]\nstory = 'none'\n{tariff}\n[mqtt]")
    async with await claimed(daemon) as owner:
        await until(lambda: daemon.ask("devices.show", name="car_charger"))
        typed = {"device": "car_charger", "watts": "2000", "run": "3h", "after": "18:00", "by": "06:00"}
        days = [("with-days", day) for day in ("mon", "tue", "wed", "thu", "fri", "sat", "sun")]
        form = [("csrf", owner.csrf), ("name", "Car"), *days, *((f"with-{key}", each) for key, each in typed.items())]
        tiles = re.findall(r'href="(/(?:templates|recipes)/[^"]+)"', (await owner.get("/recipes")).source)
        assert "/templates/energy.deadline/v1" in tiles
        assert [path for path in tiles if (await owner.get(path)).status != 200] == []
        preview = await owner.request("POST", "/templates/energy.deadline/v1", data=form)
        assert "May move Car charger" in preview.text and '"sun"' in preview.value("text")
        await owner.activate(preview, "car.toml")
        [plan] = daemon.ask("plans.list", name="car")["plans"]
        page = await owner.get("/plans?goal=car")
        assert page.source.count('class="line"') == 2 and f"costing {plan['cost']:.2f}" in page.text
        await owner.activate(await owner.get("/goals/car/edit?version=1"), "car.toml")
    assert daemon.ask("goals.show", name="car")["version"] == 1


async def test_the_demo_prints_an_address_that_is_signed_in(daemon):
    command = [daemon.program, "demo"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:  # noqa: ASYNC220
        try:
            url, path = next(filter(None, (re.search(r"(http://[^/]+)(\S+)", line) for line in demo.stdout))).groups()
            async with Client(url) as client:
                assert (await client.get(path[:-1])).path == "/claim"
                assert (await client.get(path)).path == "/" and (await client.get("/goals")).path == "/goals"
        finally:
            demo.terminate()
