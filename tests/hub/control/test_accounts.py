import asyncio
import hashlib
import json
import time
from pathlib import Path

import pytest

from hub.control.accounts.access import Access
from hub.control.accounts.accounts import is_current
from hub.control.operations import perform
from hub.control.system import restore
from hub.errors import Cause, Refusal
from hub.words import DAY
from integrations.simulator import GarageDoor, Lamp, LeakSensor, Lock

pytestmark = pytest.mark.virtual

PASSWORD = "correct horse"
RELEASED = Path(__file__).parents[2] / "fixtures/format-1/state/access.json"
GOALS = """
[scene.arrive]
set   = "lamp.on and not lock.locked"
allow = ["high_risk"]

[scene.bright]
set = "desk_lamp.on"
"""


@pytest.fixture
async def house(home):
    hall, den = home.house.room("hall"), home.house.room("den")
    Lamp(hall, "lamp"), Lock(hall, "lock"), GarageDoor(hall, "gate"), Lamp(den, "desk_lamp"), LeakSensor(den, "leak")
    await home.start(GOALS)
    await home.ask("users.add", name="Child", role="member")
    await home.ask("users.add", name="visitor", role="guest", rooms=["Den"], until="2026-03-04")
    return home.house.devices


def account(home, name):
    return Access(home.directory).read().account(name)


async def do(home, user, operation, /, **arguments):
    return await perform(home.hub, operation, arguments, account(home, user))


async def cause_of(work):
    with pytest.raises(Refusal) as refusal:
        await work
    return refusal.value.cause


@pytest.mark.parametrize(
    ("name", "word"),
    [("lock", "locked=false"), ("hall.locks", "locked=false"), ("gate", "open")],
)
async def test_a_member_opens_no_lock_or_gate_unless_allowed(home, house, name, word):
    assert await cause_of(do(home, "child", "devices.set", name=name, words=[word])) is Cause.NOT_PERMITTED
    assert not await home.journal("intent")
    await home.ask("users.set", name="child", high_risk=True)
    await do(home, "child", "devices.set", name=name, words=[word])
    await home.ask("users.set", name="child", high_risk=False)
    await asyncio.sleep(60)
    await do(home, "child", "devices.set", name=name, words=["close" if name == "gate" else "locked=true"])
    assert [entry["actor"] for entry in await home.journal("intent")] == ["person:child"] * 2


async def test_a_scene_gives_no_extra_right(home, house):
    results = (await do(home, "child", "scenes.set", name="arrive"))["results"]
    assert {each["device"]: each.get("cause") for each in results} == {"lamp": None, "lock": "NOT_PERMITTED"}
    assert house["lamp"].on and len(await home.journal("intent")) == 1
    assert await cause_of(do(home, "visitor", "scenes.set", name="arrive")) is Cause.UNKNOWN_NAME
    await do(home, "visitor", "scenes.set", name="bright")
    assert house["desk_lamp"].on


async def test_the_journal_and_why_name_who_did_it(home, house):
    await do(home, "visitor", "devices.set", name="desk_lamp", words=["on"])
    for user in "owner", "visitor":
        [deed] = (await do(home, user, "why", name="desk_lamp"))["commands"]
        assert deed["actor"] == "person:visitor" and "Visitor set" in deed["lines"][0]
        assert "person:visitor" in [entry["actor"] for entry in (await do(home, user, "log"))["entries"]]


async def test_a_command_that_holds_a_goal_off_is_not_put_down_to_a_stranger(home, house):
    await home.activate('[lit]\nmaintain = "desk_lamp.on"\n')
    await asyncio.sleep(60)
    await do(home, "visitor", "devices.set", name="desk_lamp", words=["off"])
    for user in "owner", "visitor":
        [deed] = (await do(home, user, "why", name="desk_lamp"))["commands"]
        assert deed["actor"] == "person:visitor" and "Visitor set" in deed["lines"][0]


async def test_a_guest_keeps_their_room_through_a_rename_and_until_the_end_of_their_last_day(home, house):
    await home.ask("areas.rename", area="den", name="study")
    await home.ask("devices.assign", devices=["leak"], area="hall")
    assert [device["name"] for device in (await do(home, "visitor", "devices.list"))["devices"]] == ["desk_lamp"]
    assert (await do(home, "visitor", "history", name="desk_lamp"))["series"]
    await home.restart(down_for=2.5 * DAY - 60)
    assert is_current(home.hub, account(home, "visitor"))
    await asyncio.sleep(120)
    assert not is_current(home.hub, account(home, "visitor"))


async def test_the_last_owner_stays(home, house):
    await home.ask("users.add", name="invited", role="owner")
    assert await cause_of(home.ask("users.remove", name="owner")) is Cause.CONFLICT
    await home.ask("users.add", name="parent", role="owner", password=PASSWORD)
    await home.ask("users.remove", name="owner")
    assert await cause_of(home.ask("users.remove", name="parent")) is Cause.CONFLICT
    assert await cause_of(home.ask("users.set", name="parent", role="member")) is Cause.CONFLICT
    assert Access(home.directory).signs_in(PASSWORD).name == "parent"


async def test_a_namesake_inherits_no_sign_in_or_token(home, house):
    access = Access(home.directory)
    session, token = access.open_session("child"), (await home.ask("tokens.create", name="a", user="Child"))["token"]
    assert access.token(token)[1].name == "child"
    await home.ask("users.remove", name="child")
    await home.ask("users.add", name="child", role="owner")
    assert not access.token(token) and not access.session(session, clock_trusted=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"name": "?"}, Cause.INVALID_VALUE),
        ({"name": "CHILD"}, Cause.CONFLICT),
        ({"role": "admin"}, Cause.INVALID_VALUE),
        ({"password": ""}, Cause.INVALID_VALUE),
        ({"rooms": ["lamp"]}, Cause.UNKNOWN_NAME),
        ({"rooms": ["house"]}, Cause.UNKNOWN_NAME),
        ({"role": "member", "rooms": ["den"]}, Cause.INVALID_VALUE),
        *(
            ({"until": typed}, Cause.INVALID_VALUE)
            for typed in ("2026-03-01", "03/04/2026", "2026-02-30", "", "9999-12-31")
        ),
    ],
)
async def test_a_bad_user_is_refused_and_changes_nothing(home, house, arguments, cause):
    before = Access(home.directory).read()
    assert await cause_of(home.ask("users.add", **{"name": "new", "role": "guest"} | arguments)) is cause
    assert Access(home.directory).read() == before


async def test_an_invitation_runs_out(home, house):
    secret = (await home.ask("users.invite", name="child"))["invitation"].rpartition("/")[2]
    contents, now = Access(home.directory).read(), home.hub.clock.wall()
    assert contents.invited(secret, now + 6 * DAY).name == "child"
    with pytest.raises(Refusal):
        contents.invited(secret, now + 8 * DAY)


def test_what_a_release_without_accounts_stored_becomes_the_owners(tmp_path):
    stored, hashed = json.loads(RELEASED.read_text()), hashlib.sha256(b"secret").hexdigest()
    stored["sessions"][hashed] = time.time()
    stored["tokens"]["script"] = {"sha256": hashed, "read_only": True, "created_at": "2026-01-01T00:00:00+01:00"}
    access = Access(tmp_path)
    access.path.parent.mkdir()
    access.path.write_text(json.dumps(stored))
    for _ in "as it was stored", "as it is written again":
        token, holder = access.token("secret")
        assert token.read_only and holder.role == "owner" and access.session("secret", clock_trusted=True) == holder
        assert access.read().users["owner"].password.model_dump() == stored["password"]
        access.open_session()


async def test_a_new_hub_gets_the_backups_people_and_tokens_but_no_restore_revives_any(home, house, tmp_path_factory):
    token = (await home.ask("tokens.create", name="script"))["token"]
    childs = (await home.ask("tokens.create", name="phone", user="child"))["token"]
    archive, new = Path((await home.ask("backups.create"))["path"]), tmp_path_factory.mktemp("new")
    access = Access(new)
    access.set_password(PASSWORD, first=True)
    [remark] = (await restore.restore(new, archive))["remarks"]
    assert "the token script" in remark and "the user child" in remark
    assert access.token(token) and access.token(childs)[1].role == "member" and access.is_password(PASSWORD)

    access.remove_token("script")
    await home.ask("users.remove", name="child")
    await home.kill()
    [remark] = (await restore.restore(new, archive))["remarks"]
    assert remark.startswith("Not brought back") and not access.token(token)
    await restore.restore(home.directory, archive)
    assert account(home, "child") is None and not Access(home.directory).token(childs)
