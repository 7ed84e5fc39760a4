"""The server in the settings, and publishing to it. The topic is as secret as the token: no error quotes either."""

import asyncio
import importlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from engine_sdk import ContractError
from engine_sdk.urls import check_url, require_https_unless_local
from integrations.ntfy.messages import encode

DEFAULT_URL = "https://ntfy.sh"
TIMEOUT_SECONDS = 10
MAX_SECRET_LENGTH = 1024
TOPIC = re.compile(r"[A-Za-z0-9_-]{1,64}")


_REFUSALS = {
    401: "did not accept the token; check token_file",
    403: "does not allow publishing to this topic; check token_file",
    429: "has had too many messages for now",
}


class NotDelivered(Exception):
    """Why not, in words for the owner. The hub offers the events again."""


@dataclass(frozen=True, slots=True)
class NtfyServer:
    """An ntfy server, with the topics to publish on."""

    url: str
    topic: str | None = field(repr=False)
    """The house's."""
    people: Mapping[str, str] = field(repr=False)
    """Topics by name."""
    token: str | None = field(repr=False)

    def topics_for(self, people: Sequence[str]) -> list[str]:
        """What is for nobody, or for someone with no topic, goes to the house's topic, or else to everyone's."""
        house = [self.topic] if self.topic else list(self.people.values())
        own = [self.people.get(name) for name in people]
        return list(dict.fromkeys([*filter(None, own), *(house if not own or None in own else ())]))

    async def publish(self, topic: str, title: str, text: str, priority: int) -> None:
        await asyncio.to_thread(importlib.import_module, "aiohttp")  # the first time, that would hold up every goal
        import aiohttp

        body = encode({"topic": topic, "title": title, "message": text, "priority": priority})
        headers = {"Content-Type": "application/json"} | (
            {"Authorization": f"Bearer {self.token}"} if self.token else {}
        )
        try:
            async with (
                asyncio.timeout(TIMEOUT_SECONDS),
                aiohttp.request("POST", self.url, data=body, headers=headers, allow_redirects=False) as reply,
            ):
                fault = _fault(reply.status, reply.content_type)
        except TimeoutError:
            fault = f"did not answer within {TIMEOUT_SECONDS} s"
        except aiohttp.ClientSSLError:
            fault = "cannot be reached securely; check its certificate and this machine's clock"
        except (aiohttp.ClientError, OSError, ValueError):
            fault = "cannot be reached"
        if fault:
            raise NotDelivered(f"The ntfy server at {self.url} {fault}.")


def _fault(status: int, content_type: str) -> str | None:
    if status == 200:  # so says a router's sign-in page too
        return None if content_type == "application/json" else "answered with something other than ntfy's JSON"
    if 300 <= status < 400:
        return "redirects elsewhere; set server to the final address"
    return _REFUSALS.get(status, f"answered with status {status}")


def configured_server(settings: Mapping[str, Any], hub_dir: Path) -> NtfyServer | None:
    """Return the server that the settings name, or None while no topic is set."""
    url = _checked_url(settings.get("server", DEFAULT_URL).strip())
    topic = configured_topic(settings, hub_dir)
    people = {}
    for name, table in settings.get("people", {}).items():
        try:
            if own := configured_topic(table, hub_dir):
                people[name] = own
        except ContractError as error:
            raise ContractError(f"people.{name}: {error}") from None
    return NtfyServer(url, topic, people, _secret(settings, "token_file", hub_dir)) if topic or people else None


def configured_topic(settings: Mapping[str, Any], hub_dir: Path) -> str | None:
    if "topic" in settings and "topic_file" in settings:
        raise ContractError("set topic or topic_file, not both")
    topic: str = _secret(settings, "topic_file", hub_dir) or settings.get("topic", "").strip()
    if not topic:
        return None
    if not TOPIC.fullmatch(topic):
        raise ContractError("a topic is 1 to 64 letters, digits, - or _, with no address in front")
    return topic


def _checked_url(typed: str) -> str:
    url = check_url(typed, "server", "https://ntfy.example.org", login_goes_in="token_file")
    require_https_unless_local(url, "server")
    return f"{url.scheme}://{url.netloc}"


def _secret(settings: Mapping[str, Any], key: str, hub_dir: Path) -> str | None:
    if key not in settings:
        return None
    path = Path(hub_dir, settings[key])
    try:
        with path.open(encoding="utf-8-sig") as file:
            secret = file.read(2 * MAX_SECRET_LENGTH).strip()
    except OSError as error:  # without the path, in case the secret itself was put there
        raise ContractError(f"{key} cannot be read: {error.strerror}") from None
    except ValueError:
        raise ContractError(f"{key} must name a file saved as UTF-8") from None
    if not re.fullmatch(rf"[!-~]{{1,{MAX_SECRET_LENGTH}}}", secret):
        raise ContractError(f"{key} must hold one word and nothing else")
    return secret
