"""The two hubs: how each is set up for the house, and what its page holds open."""

import asyncio
import html
import json
import re
import sys
from pathlib import Path

import aiohttp
import tomlkit

from tests.bench.house.bridge import PORT
from tests.hub.web.client import PASSWORD, Client

HERE = Path(__file__).parent
SETTINGS = f"""
[home]
latitude = 52.0
longitude = 5.0
[web]
host = "127.0.0.1"
port = 18420
[discovery]
interfaces = ["127.0.0.1"]
[mqtt]
host = "127.0.0.1"
port = {PORT}
"""
NO_TIMEOUT = aiohttp.ClientTimeout()


class Engine:
    URL = "http://127.0.0.1:18420"
    REFRESH_PAUSE = 0.7  # as in the page's script

    def __init__(self, folder, rules, turns):
        self.folder = folder
        (folder / "goals").mkdir()
        (folder / "engine.toml").write_text(SETTINGS)
        (folder / "goals/house.toml").write_text(tomlkit.dumps({name: goal for name, goal, _ in rules}))
        engine = str(Path(sys.executable).with_name("engine"))
        self.command = [sys.executable, str(HERE / "turns.py"), str(turns), engine, "run", "--dir", str(folder)]
        self.activate = [engine, "setup", "--activate", "--dir", folder]
        self.backup = [engine, "backup", folder / "backup", "--dir", folder]

    async def sign_in(self):
        code = re.findall(r"The claim code is (\S+)", (self.folder / "output.log").read_text())[-1]
        async with Client(self.URL) as client:
            await client.get("/claim")
            await client.post("/claim", code=code, password=PASSWORD)
            return {cookie.key: cookie.value for cookie in client.http.cookie_jar}

    async def hold_page(self, cookies, received):
        """Home and its stream. Like the script, it fetches the page again for the parts that are not pushed."""
        async with Client(self.URL, cookies=cookies, timeout=NO_TIMEOUT) as client:
            source = (await client.get("/")).source
            view, follows = (html.unescape(re.search(f'data-{key}="(.*?)"', source)[1]) for key in ("view", "follows"))
            path = f"/live?{view}&follows={follows}" if "data-live" in source else f"/live?{view}"
            outdated = asyncio.Event()

            async def refresh():
                while await outdated.wait():
                    outdated.clear()
                    received(len((await client.get("/")).source))
                    await asyncio.sleep(self.REFRESH_PAUSE)

            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(refresh())
                stream = await client.http.get(path, headers={"Accept": "text/event-stream"}, raise_for_status=True)
                async for chunk in stream.content.iter_any():
                    received(len(chunk))
                    if b"event: changed" in chunk:
                        outdated.set()
                raise ConnectionError("the hub ended the stream")


class HomeAssistant:
    URL = "http://127.0.0.1:18123"
    activate = backup = None

    def __init__(self, folder, rules, turns):
        automations = folder / "house.json"  # which is also YAML
        automations.write_text(json.dumps([{"id": name, "alias": name, **automation} for name, _, automation in rules]))
        options = {"--port": PORT, "--dir": folder, "--automations": automations, "--turns": turns}
        self.command = [str(HERE.parent / "home-assistant"), *(str(word) for pair in options.items() for word in pair)]

    async def sign_in(self):
        client = {"client_id": f"{self.URL}/"}
        owner = {"name": "Owner", "username": "owner", "password": PASSWORD, "language": "en"}
        async with aiohttp.ClientSession(self.URL, raise_for_status=True) as http:
            created = await (await http.post("/api/onboarding/users", json=owner | client)).json()
            grant = {"grant_type": "authorization_code", "code": created["auth_code"]}
            return (await (await http.post("/auth/token", data=grant | client)).json())["access_token"]

    async def hold_page(self, token, received):
        async with (
            aiohttp.ClientSession(self.URL, timeout=NO_TIMEOUT) as http,
            http.ws_connect("/api/websocket", max_msg_size=0) as socket,
        ):
            await socket.receive_json()
            await socket.send_json({"type": "auth", "access_token": token})
            assert (await socket.receive_json())["type"] == "auth_ok"
            await socket.send_json({"id": 1, "type": "supported_features", "features": {"coalesce_messages": 1}})
            await socket.send_json({"id": 2, "type": "subscribe_entities"})
            async for message in socket:
                received(len(message.data))


HUBS = {"engine": Engine, "home-assistant": HomeAssistant}
