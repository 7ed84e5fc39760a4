"""The owner's browser, and a lamp on the board's broker."""

import html
import http.client
import json
import re
from http.cookies import SimpleCookie
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion

from image.boot_test.board import PATIENCE


class Browser:
    def __init__(self, port: int, host: str) -> None:
        self._port, self._host = port, host
        self._cookies = SimpleCookie()
        self.token = ""

    def request(
        self, path: str, body: bytes | None = None, timeout: float = PATIENCE, **headers: str
    ) -> tuple[int, str]:
        cookies = "; ".join(f"{name}={each.coded_value}" for name, each in self._cookies.items())
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=timeout)
        try:
            method = "GET" if body is None else "POST"
            connection.request(method, path, body, {"Host": self._host, "Cookie": cookies, **headers})
            response = connection.getresponse()
            for cookie in response.headers.get_all("Set-Cookie", ()):
                self._cookies.load(cookie)
            return response.status, response.read().decode()
        except http.client.HTTPException as error:
            raise ConnectionError(error) from None
        finally:
            connection.close()

    def answers(self) -> bool:
        return self.request("/healthz", timeout=15)[0] == 200

    def page(self, path: str) -> str:
        status, text = self.request(path)
        assert status == 200, f"{path} answers {status}: {text}"
        return text

    def field(self, path: str, attribute: str) -> str:
        found = re.search(f'<input[^>]* {attribute}[^>]* value="([^"]*)"', self.page(path))
        assert found, f"{path} has no field with {attribute}"
        return html.unescape(found[1])

    def submit(self, path: str, **fields: str) -> int:
        return self.request(path, urlencode(fields).encode(), Content_Type="application/x-www-form-urlencoded")[0]

    def csrf(self) -> str:
        return self.field("/system/arming", 'name="csrf"')

    def upload(self, path: str, file: Path) -> int:
        part = "--boundary-of-this-form\r\nContent-Disposition: form-data; name="
        head = f'{part}"csrf"\r\n\r\n{self.csrf()}\r\n{part}"bundle"; filename="{file.name}"\r\n\r\n'
        body = head.encode() + file.read_bytes() + b"\r\n--boundary-of-this-form--\r\n"
        return self.request(path, body, Content_Type="multipart/form-data; boundary=boundary-of-this-form")[0]

    def api(self, path: str, **arguments: object) -> Any:
        body = json.dumps(arguments).encode() if arguments else None
        status, text = self.request(f"/api/v1/{path}", body, Authorization=f"Bearer {self.token}")
        assert status == 200, f"{path} answers {status}: {text}"
        return json.loads(text)


class Lamp:
    """It announces itself whenever it connects, and does as it is told."""

    def __init__(self, port: int, username: str, password: str) -> None:
        self.on, self.refused = False, False
        self._client = client = paho.Client(CallbackAPIVersion.VERSION2)
        client.username_pw_set(username, password)
        client.reconnect_delay_set(2, 2)
        client.on_connect, client.on_message = self._connected, self._commanded
        client.connect_async("127.0.0.1", port, keepalive=30)
        client.loop_start()

    def lose_power(self) -> None:
        """It comes back off, as lamps do."""
        self.on = False

    def unplug(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def report(self) -> None:
        self._client.publish("porch/state", "ON" if self.on else "OFF", retain=True)

    def _connected(self, client: paho.Client, _: object, flags: object, reason: Any, properties: object) -> None:
        self.refused = reason.is_failure
        config = {
            "name": None,
            "unique_id": "porch",
            "device": {"identifiers": ["porch"], "name": "Porch"},
            "state_topic": "porch/state",
            "command_topic": "porch/set",
        }
        client.subscribe("porch/set")
        client.publish("homeassistant/light/porch/config", json.dumps(config), retain=True)
        self.report()

    def _commanded(self, client: paho.Client, _: object, message: paho.MQTTMessage) -> None:
        self.on = message.payload == b"ON"
        self.report()
