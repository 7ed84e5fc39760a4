"""The owner's operations on people, and the call of a phone to its secret URL."""

import asyncio
import hashlib
import math
import secrets
import socket

from hub.actors import OWNER, Actor
from hub.control.hub import Hub
from hub.control.results.household import PeopleList, PersonInfo, PersonName, PresenceUrls, TrackerInfo
from hub.control.services.people import Person
from hub.control.settings_file import write_file
from hub.errors import Cause, Refusal
from hub.goals.people import URL, is_address
from hub.places import state_dir
from hub.words import slug, suggestion, titled
from hub.world.people import ANYONE_HOME, PERSON

URL_PREFIX = "/presence"
REVOKED_FILE = "revoked-urls"
"""Their hashes. No backup has it, so a restore brings back no URL that was revoked."""
MAX_REVOKED = 1000


async def people(hub: Hub) -> PeopleList:
    """Who is home, and what each tracker says. `home` is null where that is unknown."""
    return {
        "anyone_home": hub.world.flags.get(ANYONE_HOME),
        "people": [_described(hub, name, person) for name, person in sorted(hub.people.people.items())],
    }


async def create_url(hub: Hub, name: str, *, actor: Actor = OWNER) -> PresenceUrls:
    """The URLs are shown this once, and take the place of the person's earlier ones."""
    name = _declared(hub, name)
    secret = secrets.token_hex(20)
    await _replace_url(hub, name, _hashed(secret))
    hub.journal.did(actor, f"made a secret URL for {PERSON}.{name}")
    await hub.store.save()
    web = hub.settings.web
    host = f"{socket.gethostname().partition('.')[0]}.local" if web.host in ("0.0.0.0", "::") else web.host
    origin = f"http{'s' if web.certificate_file else ''}://{f'[{host}]' if ':' in host else host}:{web.port}"
    return {
        "name": name,
        "home": f"{origin}{URL_PREFIX}/{secret}/home",
        "away": f"{origin}{URL_PREFIX}/{secret}/away",
        "reachable": not (web.host.startswith("127.") or web.host in ("::1", "localhost")),
    }


async def revoke_url(hub: Hub, name: str, *, actor: Actor = OWNER) -> PersonName:
    name = _declared(hub, name)
    if not hub.people.stored(name).url_hash:
        raise Refusal(Cause.UNKNOWN_NAME, f"{PERSON}.{name} has no URL")
    await _replace_url(hub, name, None)
    hub.journal.did(actor, f"revoked the secret URL of {PERSON}.{name}")
    await hub.store.save()
    return {"name": name}


def owner_of(hub: Hub, secret: str) -> str | None:
    """The person whose URL has this secret."""
    hashed = _hashed(secret)
    name = next((name for name in hub.people.people if hub.people.stored(name).url_hash == hashed), None)
    return None if name is None or hashed in _revoked(hub) else name


async def _replace_url(hub: Hub, name: str, url_hash: str | None) -> None:
    old = hub.people.stored(name).url_hash
    hub.people.set_url(name, url_hash)
    if old:
        text = "\n".join([*_revoked(hub), old][-MAX_REVOKED:])
        await asyncio.to_thread(write_file, state_dir(hub.directory) / REVOKED_FILE, text, secret=True)


def _revoked(hub: Hub) -> list[str]:
    try:
        return (state_dir(hub.directory) / REVOKED_FILE).read_text(errors="replace").split()
    except FileNotFoundError:
        return []


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _declared(hub: Hub, typed: str) -> str:
    name = slug(typed.strip().lower().removeprefix(f"{PERSON}."))
    if name not in hub.people.people:
        advice = suggestion(name, hub.people.people) or f"; put [{PERSON}.NAME] in a goal file"
        raise Refusal(Cause.UNKNOWN_NAME, f"there is no person {typed[:80]!r}{advice}")
    return name


def _described(hub: Hub, name: str, person: Person) -> PersonInfo:
    def moment(instant: float | None) -> str | None:
        return None if instant is None or instant == math.inf else hub.moment(round(hub.clock.wall_at(instant)))

    stored = hub.people.stored(name)
    trackers: list[TrackerInfo] = []
    for tracker in (*person.text.trackers, *([URL] if stored.url_hash else [])):
        report = None if tracker in person.mute else stored.reports.get(tracker)
        trackers.append(
            {
                "name": "url" if tracker == URL else tracker,
                "kind": "url" if tracker == URL else "address" if is_address(tracker) else "device",
                "home": report.home if report else None,
                "since": moment(report.since) if report else None,
            }
        )
    return {
        "name": name,
        "label": titled(name),
        "home": person.presence.home,
        "away_at": moment(person.presence.away_at),
        "trackers": trackers,
    }
