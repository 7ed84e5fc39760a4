import asyncio
import contextlib
import itertools
import json
from dataclasses import replace
from datetime import datetime

import pytest
from aiohttp import web

from engine_sdk import ContractError, LifecycleEventV1, Milestone, check_plugin
from integrations.ntfy import load_plugin, server
from integrations.ntfy.server import NotDelivered
from tests.integrations.lender import Lender

NOW = datetime.fromisoformat("2026-03-02T00:00+01:00").timestamp()
_sequence = itertools.count(1)


def event(text, kind=Milestone.GOAL_UNCERTAIN, urgent=False):
    return LifecycleEventV1(next(_sequence), kind, NOW, text, "hall", urgent)


def alert(text, urgent=False):
    return event(text, Milestone.ALERT, urgent)


async def observer(folder, **settings):
    plugin = await Lender(folder).start(load_plugin(), **settings)
    assert check_plugin(plugin) == ()
    return plugin.lifecycle_observers[0]


class Mock:
    """It answers as told by `answers`, where None is success, and then with success."""

    def __init__(self):
        self.messages, self.answers, self.logins = [], [], []

    async def publish(self, request):
        body = await request.read()
        self.logins.append(request.headers.get("Authorization"))
        if self.answers and (answer := self.answers.pop(0)):
            return await asyncio.Event().wait() if answer == "hang" else web.Response(**answer)
        if len(body) > 4096:
            return web.Response(status=413)
        self.messages.append(json.loads(body))
        return web.json_response({"id": "x"})

    @property
    def texts(self):
        return [each["message"] for each in self.messages]


@pytest.fixture
async def ntfy(aiohttp_server, tmp_path):
    mock, app = Mock(), web.Application()
    app.router.add_post("/", mock.publish)
    mock.url = str((await aiohttp_server(app)).make_url("/"))
    mock.start = lambda **settings: observer(tmp_path, **{"server": mock.url, "topic": "s3cret", **settings})
    return mock


@pytest.fixture
def sent(monkeypatch):
    """In place of the network, which cannot run on virtual time."""
    sent = []

    async def publish(_, topic, title, text, priority):
        sent.append((asyncio.get_running_loop().time(), priority, text))

    monkeypatch.setattr(server.NtfyServer, "publish", publish)
    return sent


async def test_it_is_silent_without_a_topic(ntfy, tmp_path):
    await (await observer(tmp_path, server=ntfy.url)).observe([alert("Water", urgent=True)])
    assert (ntfy.logins, list(tmp_path.iterdir())) == ([], [])


async def test_urgent_ones_go_first_and_alone_and_a_burst_is_one_digest(ntfy):
    burst = [event(f"Goal {number} has lost its evidence: the broker is gone.") for number in range(200)]
    ask = event("The gate needs your approval.", Milestone.APPROVAL_PENDING)
    await (await ntfy.start()).observe(
        [*burst, ask, alert("Wäsche fertig 🧺"), alert("Water", True), alert("Water", True)]
    )
    assert [each["priority"] for each in ntfy.messages] == [5, 5, 4, 3]
    assert ntfy.texts[:3] == ["Water", "Water", "Wäsche fertig 🧺"]
    lines = ntfy.texts[3].splitlines()
    assert ntfy.messages[3]["title"] == "1 awaiting approval, 200 without evidence"
    assert lines[:2] == [ask.text, burst[0].text]
    assert lines[-1] == f"… and {201 - len(lines[:-1])} more: see engine log."


async def test_many_alerts_share_messages_but_keep_every_word(ntfy):
    alerts = [alert(f"The battery of sensor {number} is nearly flat.") for number in range(200)]
    await (await ntfy.start()).observe(alerts)
    assert "\n".join(ntfy.texts).splitlines() == [each.text for each in alerts]
    assert len(ntfy.messages) == 3


@pytest.mark.parametrize("sign", ["x", "🧺", '"', "\x01", "\ud800"], ids=ascii)
async def test_any_text_fits(ntfy, sign):
    long = replace(alert(sign * 9000, urgent=True), goal_id=sign * 9000, at=NOW - 3600)
    await (await ntfy.start(topic="t" * 64)).observe([long, *(event(sign * 9000) for _ in range(50))])
    assert len(ntfy.messages) == 2
    assert ntfy.texts[0].endswith("…") and len(ntfy.texts[0]) > 500
    assert ntfy.messages[0]["title"].endswith("… (Sun 23:00)")


async def test_what_was_delivered_is_not_sent_again_even_after_a_restart(ntfy):
    batch = [alert("one", True), alert("two", True), event("three")]
    ntfy.answers = [None, {"status": 502}]
    with pytest.raises(NotDelivered):
        await (await ntfy.start()).observe(batch)
    await (await ntfy.start()).observe(batch)
    await (await ntfy.start()).observe(batch)
    assert ntfy.texts == ["one", "two", "three"]


async def test_a_sequence_number_given_out_again_is_still_news(ntfy):
    first = alert("Water", True)
    await (await ntfy.start()).observe([first])
    await (await ntfy.start()).observe([replace(first, at=NOW + 60)])
    assert ntfy.texts == ["Water", "Water"]


async def test_a_damaged_or_unwritable_ledger_stops_nothing(ntfy, tmp_path):
    folder = tmp_path / "state" / "engine.ntfy"
    (folder / "delivered.new").mkdir(parents=True)
    (folder / "delivered.json").write_bytes(b"\0\0\xff")
    notifier, batch = await ntfy.start(), [alert("one", True), alert("two", True)]
    await notifier.observe(batch)
    await notifier.observe(batch)
    assert ntfy.texts == ["one", "two"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"status": 307, "headers": {"Location": "/"}}, "redirects elsewhere"),
        ({"status": 401}, "did not accept the token"),
        ({"status": 429}, "too many messages"),
        ({"text": "<h1>Sign in</h1>", "content_type": "text/html"}, "other than ntfy's JSON"),
        ("hang", "did not answer"),
    ],
)
async def test_a_failure_names_its_cause_and_no_secret(ntfy, tmp_path, monkeypatch, answer, cause):
    if answer == "hang":
        monkeypatch.setattr(server, "TIMEOUT_SECONDS", 0.3)
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbf tk_s3cret\r\n")
    ntfy.answers = [answer]
    with pytest.raises(NotDelivered, match=cause) as failure:
        await (await ntfy.start(token_file="token")).observe([event("x")])
    assert ntfy.logins == ["Bearer tk_s3cret"]
    assert "s3cret" not in str(failure.value)


async def test_the_topic_may_sit_in_a_file(ntfy, tmp_path):
    (tmp_path / "topic").write_text("My-topic_1\n")
    await (await observer(tmp_path, server=f" {ntfy.url.upper()} ", topic_file="topic")).observe([event("x")])
    assert ntfy.messages == [{"topic": "My-topic_1", "title": "hall", "message": "x", "priority": 3}]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"server": "http://ntfy.example.org"}, "must use https"),
        ({"server": "http://127.0.0.1.example.org"}, "must use https"),
        ({"server": "ntfy.example.org"}, "such as https://"),
        ({"server": "https://ntfy.example.org:port"}, "such as https://"),
        ({"server": "https://me:s3cret@ntfy.example.org"}, "may not hold a login"),
        ({"server": "https://ntfy.example.org/s3cret"}, "no path"),
        ({"topic": "s3cret topic"}, "1 to 64 letters"),
        ({"topic_file": "empty"}, "not both"),
        ({"token_file": "tk_s3cret"}, "No such file"),
        ({"token_file": "empty"}, "one word"),
        ({"token_file": "wide"}, "UTF-8"),
    ],
)
def test_bad_settings_are_refused_with_the_cause(tmp_path, settings, cause):
    (tmp_path / "empty").touch()
    (tmp_path / "wide").write_text("tk_s3cret", encoding="utf-16")
    with pytest.raises(ContractError, match=cause) as refusal:
        server.configured_server({"topic": "t", **settings}, tmp_path)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("host", ["192.168.1.4:2586", "[::1]", "localhost", "nas", "nas.local", "ntfy.home.arpa"])
def test_plain_http_will_do_on_the_lan(tmp_path, host):
    assert server.configured_server({"server": f"http://{host}/", "topic": "t"}, tmp_path).url == f"http://{host}"


@pytest.mark.virtual
async def test_a_flapping_goal_leaves_room_for_alerts_and_urgent_ones_and_loses_nothing(tmp_path, sent):
    hub, waiting = Lender(tmp_path), []
    for minute in range(24 * 60):
        if minute % 60 == 0:  # nor does a restart refill the allowance
            [notifier] = (await hub.start(load_plugin(), server="http://127.0.0.1", topic="t")).lifecycle_observers
        waiting += [event(f"flap {minute}"), *([alert("Door"), alert("Water", True)] if minute == 1000 else [])]
        with contextlib.suppress(NotDelivered):
            await notifier.observe(waiting)
            waiting = []
        await asyncio.sleep(60)
    assert 150 < len(sent) < 200
    assert [each for each in sent if each[1] > 3] == [(60_000, 5, "Water"), (60_000, 4, "Door")]
    flaps = [line for _, priority, text in sent if priority == 3 for line in text.splitlines()]
    assert flaps + [each.text for each in waiting] == [f"flap {minute}" for minute in range(24 * 60)]


@pytest.mark.virtual
async def test_a_flood_of_urgent_ones_keeps_to_the_rate_and_all_arrive(tmp_path, sent):
    notifier = await observer(tmp_path, server="http://127.0.0.1", topic="t")
    flood = [alert(f"urgent {number}", True) for number in range(100)]
    for _ in range(10):
        with contextlib.suppress(NotDelivered):
            await asyncio.wait_for(notifier.observe(flood), 60)
    assert [text for *_, text in sent] == [each.text for each in flood]
    assert all(count <= 60 + at / 5 for count, (at, *_) in enumerate(sent, 1))


@pytest.mark.virtual
async def test_an_urgent_one_ahead_of_a_long_backlog_is_sent_once(tmp_path, sent):
    notifier = await observer(tmp_path, server="http://127.0.0.1", topic="t")
    backlog, urgent = [event("old") for _ in range(2000)], alert("Water", True)
    for start in range(0, 2000, 200):
        await notifier.observe([*backlog[start : start + 200], urgent])
    assert [priority for _, priority, _ in sent] == [5] + [3] * 10
    assert (tmp_path / "state" / "engine.ntfy" / "delivered.json").stat().st_size < 30_000


PEOPLE = {"parent": {"topic": "parents"}, "au_pair": {"topic": "helps"}}


@pytest.mark.parametrize(
    ("house", "to", "topics"),
    [
        ("home", (), ["home"]),
        ("home", ("parent",), ["parents"]),
        ("home", ("parent", "au_pair"), ["parents", "helps"]),
        ("home", ("parent", "child", "lodger"), ["parents", "home"]),
        ("", ("child",), ["parents", "helps"]),
        ("", (), ["parents", "helps"]),
    ],
)
async def test_a_person_gets_their_own_and_nothing_is_lost_for_want_of_a_topic(ntfy, house, to, topics):
    await (await ntfy.start(topic=house, people=PEOPLE)).observe([replace(alert("Door"), to=to)])
    assert [each["topic"] for each in ntfy.messages] == topics


async def test_a_topic_that_is_refused_holds_up_no_other_and_repeats_none(ntfy):
    batch, ntfy.answers = [replace(alert("Door"), to=("parent", "au_pair"))], [{"status": 403}]
    with pytest.raises(NotDelivered):
        await (await ntfy.start(people=PEOPLE)).observe(batch)
    assert [each["topic"] for each in ntfy.messages] == ["helps"]
    await (await ntfy.start(people=PEOPLE)).observe(batch)
    assert [each["topic"] for each in ntfy.messages] == ["helps", "parents"]


@pytest.mark.parametrize("urgent", [False, True])
async def test_of_repeats_that_piled_up_only_the_last_is_sent(ntfy, urgent):
    repeats = [replace(alert(f"At {degrees}", urgent), repeats=True) for degrees in range(1, 100)]
    notifier, batch = await ntfy.start(), [alert("At 0", urgent), *repeats]
    await notifier.observe(batch)
    await notifier.observe(batch)
    assert ntfy.texts == ["At 0", "At 99"]


@pytest.mark.virtual
@pytest.mark.parametrize("noise", [{"kind": Milestone.ALERT, "test": True}, {}], ids=["tests", "milestones"])
async def test_neither_tests_nor_milestones_use_up_the_allowance_for_alerts(tmp_path, sent, noise):
    notifier, waiting = await observer(tmp_path, server="http://127.0.0.1", topic="t"), []
    for each in [*(replace(event("noise"), **noise) for _ in range(100)), *(alert("Door") for _ in range(30))]:
        waiting.append(each)
        with contextlib.suppress(NotDelivered):
            await notifier.observe(waiting)
    assert [text for *_, text in sent] == ["noise"] * 20 + ["Door"] * 30


@pytest.mark.virtual
async def test_alerts_and_milestones_together_stay_within_a_day_s_messages(tmp_path, sent):
    notifier, waiting = await observer(tmp_path, server="http://127.0.0.1", topic="t"), []
    for turn in range(24 * 12):
        waiting = [*waiting[-20:], event("flap"), *([alert("Door")] if turn > 100 else [])]
        with contextlib.suppress(NotDelivered):
            await notifier.observe(waiting)
        await asyncio.sleep(300)
    assert 190 < len(sent) <= 200
