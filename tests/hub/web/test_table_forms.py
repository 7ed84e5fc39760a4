"""Scenes, remotes, people, values, prices and goals by form, filled in as a browser without a script would."""

import asyncio
import tomllib
from html.parser import HTMLParser

import pytest

from hub.control.household import presses
from hub.sentences import formats
from hub.web import previews
from hub.web.forms.then import ActionFields
from hub.web.forms.things import FormSubjects
from integrations.simulator import Phone
from integrations.simulator.remote import Dimmer
from tests.hub.web.client import HOSTILE
from tests.support.home import installed
from tests.support.mosquitto import until


class Form(HTMLParser):
    """The page's form. `values` is what a browser would send."""

    def __init__(self, client, page):
        super().__init__()
        self.client, self.page, self.action = client, page, None
        self.values, self.options, self._inside, self._open = {}, {}, False, None
        self.feed(page.source)

    def handle_starttag(self, tag, pairs):
        attributes = dict(pairs)
        if tag == "form" and attributes.get("id") == "builder":
            self._inside, self.action = True, attributes["action"]
        elif self._inside and tag == "input" and (attributes["type"] != "checkbox" or "checked" in attributes):
            self.values[attributes["name"]] = attributes["value"]
        elif self._inside and tag in ("select", "textarea"):
            self._open = attributes["name"]
        elif self._open and tag == "option":
            self.options.setdefault(self._open, []).append(attributes["value"])
            if "selected" in attributes or self._open not in self.values:
                self.values[self._open] = attributes["value"]

    def handle_data(self, data):
        if self._open and self.lasttag == "textarea":
            self.values[self._open] = "\r\n".join(data.removeprefix("\n").splitlines())

    def handle_endtag(self, tag):
        self._inside &= tag != "form"
        if tag in ("select", "textarea"):
            self._open = None

    async def send(self, fields=None, **buttons):
        for name, value in (fields or {}).items():
            assert value in self.options.get(name, [value]), (name, self.options[name])
        data = {name: value for name, value in (self.values | (fields or {}) | buttons).items() if value is not None}
        return Form(self.client, await self.client.request("POST", self.action, data=data))

    async def save(self, fields=None):
        preview = await self.send(fields, preview="")
        assert "previewed" in preview.values, preview.page.text[:500]
        saved = await preview.send(save="")
        assert "saved" in saved.page.text
        return preview.page


@pytest.fixture
def form(owner):
    async def opened(path):
        return Form(owner, await owner.get(path))

    return opened


def written(home, name):
    return (home.directory / "goals" / name).read_text()


async def activate(home, text):
    (home.directory / "goals/more.toml").write_text(text)
    await home.ask("setup", activate=True)


async def test_a_scene_is_taken_from_a_room_and_brings_it_back(home, owner, form):
    lamp = home.house.devices["lamp"]
    await home.ask("goals.retire", name="hall")
    await home.ask("devices.set", name="lamp", words=["brightness=40"])
    new = await (await form("/new/scenes")).send({"name": "Film night", "then.room": "hall"})
    new = await new.send({"add:then.cards": "radiator"})
    assert not home.hub.scenes.scenes
    assert "Lamp: on, brightness 40 %" in (await new.save()).text
    assert not home.hub.heart.goals  # what else the files hold is not activated
    await home.ask("devices.set", name="lamp", words=["off"])
    await home.ask("scenes.set", name="film_night")
    assert (lamp.on, lamp.brightness) == (True, 40)
    await (await form("/edit/scenes/film_night")).save({"then.cards.0.levels.0.value": "false"})
    await home.ask("scenes.set", name="film_night")
    assert not lamp.on
    taken = await (await form("/new/scenes")).send({"name": "film  NIGHT", "then.room": "hall"})
    assert (await taken.send(preview="")).page.status == 409


async def test_what_a_goal_names_is_not_removed_and_the_rest_of_its_file_stays(home, owner):
    await activate(
        home,
        '[scene.a]\nset = "lamp.on"\n\n# For guests.\n[scene.b]\nset = "lamp.off"\n\n'
        '[tidy_up]\nwhen = "house.away"\nachieve = "scene.b"\npriority = 1\n',
    )
    refused = await owner.post("/edit/scenes/b/remove")
    assert refused.status == 409 and "“Tidy up”" in refused.text
    await owner.post("/edit/scenes/a/remove")
    assert list(home.hub.scenes.scenes) == ["b"] and "\n# For guests.\n[scene.b]" in written(home, "more.toml")
    await home.ask("setup", activate=True)
    assert list(home.hub.scenes.scenes) == ["b"] and "tidy_up" in home.hub.heart.goals


async def test_an_edit_that_breaks_a_goal_names_it(home, form):
    await activate(home, '[house.mode]\nchoices = ["a", "b"]\n[late]\nwhen = "house.mode == \'b\'"\nalert = "B"')
    refused = await (await form("/edit/values/mode")).send({"choices.1.thing": "c"}, preview="")
    assert refused.page.status == 400 and "In the goal “Late”" in refused.page.text


async def test_a_built_goal_is_replayed_and_then_works(home, form):
    await home.ask("goals.retire", name="hall")
    await asyncio.sleep(0.05)
    home.house.rooms["hall"].enter()
    await until(lambda: home.hub.world.read(("area:hall", "occupancy"), home.hub.clock.now()).value)
    new = await (await form("/new/goals")).send({"name": "Welcome", "add:when.rows": "hall", "add:then.cards": "lamp"})
    new = await new.send({"add:when.rows": "time.now", "afterwards": "restore"})
    typed = {"when.rows.1.start.time": "11:00", "when.rows.1.end.at": "sunset", "alert": HOSTILE, "linger": "soon"}
    wrong = await new.send(typed | {"then.cards.0.levels.1.value": "35"}, preview="")
    assert wrong.page.status == 400 and typed.items() <= wrong.values.items() and "<script>" not in wrong.page.source
    preview = await wrong.save({"linger": "5"})
    assert "It would have started once" in preview.text and "May move Lamp" in preview.text
    await until(lambda: home.house.devices["lamp"].brightness == 35 and home.messages)
    assert home.hub.heart.goals["welcome"].activation.goal.linger == 300


ODD = """\
# Mine.
[Odd]
when      = "not hall.lights.on and (lux.illuminance * 2 < 90 or house.a) and HELD(motion.occupancy, '1m')"  # tuned
maintain  = "lamp.brightness == (10 if house.a else 60) and not blind.open and radiator.setpoint >= 19"
Yield-For = "3m"
until     = "house.b"
allow     = "sensitive"
alert     = '''Two
lines'''
priority  = 2
budget    = { actions_per_hour = 9 }

[scene.odd]
set = [
  "lamp.off and lock.locked",  # for the morning
  "blind.position == 20",  # just a crack
  "radiator.setpoint == 20.25",  # cosy
]

[house.level]
min = 0
max = 9.5
schedule = [
  { from = "6:30", value = 2, days = "mon-fri" },  # work
  { from = 22:00:00, value = 1 },
]

[house.muggy]
is = "radiator.temperature - 3"

[house.wake]
default = 06:30:00

[house.mode]
choices = ["At home", "away"]
default = "AWAY"

[house.guests]

[person.ann]
trackers = "phone"
away_after = "90 s"

[keys]
remote = "dimmer"
controls = "den.lights"
keys.On-Hold = ["scene.odd", "lamp.on  and blind.open"]
keys.up_press = "between(time.now, '06:00', '18:00') and lamp.on or lamp.off"
keys.down_press = "dim"
"""
ODD_PAGES = (
    "goals/odd scenes/odd values/level values/muggy values/wake values/mode values/guests people/ann remotes/keys"
)


@pytest.fixture
async def odd(home, door):
    Phone(home.house, "phone"), Dimmer(home.house.rooms["den"], "dimmer")
    await until(lambda: home.hub.layout.names.find("dimmer") and home.hub.layout.names.find("phone"))
    await activate(home, ODD)


async def test_saving_a_form_untouched_changes_no_letter(home, odd, form):
    for path in ODD_PAGES.split():
        await (await form(f"/edit/{path}")).save()
        assert written(home, "more.toml") == ODD, path
    assert home.hub.heart.goals["odd"].activation.goal.version == 1


async def test_an_edit_keeps_all_that_the_form_cannot_show(home, odd, form):
    await (await form("/edit/goals/odd")).save({"when.rows.2.held": "2m", "priority": "3", "high_risk": "true"})
    await (await form("/edit/scenes/odd")).save({"then.cards.3.levels.0.value": "18"})
    await (await form("/edit/values/level")).save({"schedule.1.value": "3"})
    await (await form("/edit/remotes/keys")).save({"jobs.2.job": "cooler"})
    expected, text = tomllib.loads(ODD), written(home, "more.toml")
    when = "not hall.lights.on and (lux.illuminance * 2 < 90 or house.a) and held(motion.occupancy, '2m')"
    expected["Odd"] |= {"when": when, "priority": 3, "allow": ["sensitive", "high_risk"]}
    expected["scene"]["odd"]["set"][2] = "radiator.setpoint == 18"
    expected["house"]["level"]["schedule"][1] = {"from": "22:00", "value": 3}
    expected["keys"]["keys"]["down_press"] = "cooler"
    assert tomllib.loads(text) == expected
    assert all(f"# {word}" in text for word in ("Mine.", "tuned", "for the morning", "just a crack", "cosy", "work"))
    active = await home.ask("setup")
    assert {each["change"] for each in (*active["goals"], *active["declarations"])} == {"unchanged"}


async def test_taking_one_thing_out_of_a_list_takes_out_no_other(home, form):
    await activate(home, '[scene.mixed]\nset = ["lamp.on and blind.open", "lamp.brightness == 30"]')
    await (await (await form("/edit/scenes/mixed")).send(remove="then.cards.1")).save()
    assert home.hub.declarations.active["scene.mixed"].source == {"set": "lamp.on and lamp.brightness == 30"}


async def test_a_form_opened_earlier_changes_only_what_was_typed_in_it(home, form):
    early = await form("/edit/goals/hall")
    await (await form("/edit/goals/hall")).save({"linger": "7m"})
    assert "changed elsewhere" not in (await early.save({"priority": "4"})).text
    goal = home.hub.heart.goals["hall"].activation.goal
    assert (goal.linger, goal.priority) == (420, 4)
    assert "changed elsewhere" in (await early.send({"linger": "1m"}, preview="")).page.text


async def test_a_temperature_is_typed_in_the_viewers_scale(home, door):
    things = FormSubjects(home.hub)
    with formats.using(formats.Formats(fahrenheit=True)):
        then = ActionFields.of(["radiator.setpoint == 20.3"], things)
        assert (then.cards[0].levels[0].value, then.written(things)) == ("68.54", "radiator.setpoint == 20.3")
        then.cards[0].levels[0].value = "68"
        assert then.written(things) == "radiator.setpoint == 20"
        assert ActionFields.of(["radiator.setpoint == 20.125"], things).written(things) == "radiator.setpoint == 20.125"


async def test_a_lamp_that_joins_the_room_after_the_preview_is_shown_first(home, form):
    preview = await (await form("/edit/goals/hall")).send({"linger": "7m"}, preview="")
    await home.ask("devices.assign", devices=["script_alert_x_script"], area="hall")
    again = await preview.send(save="")
    assert "New to it" in again.page.text and home.hub.heart.goals["hall"].activation.goal.version == 1


async def test_the_text_editor_replays_only_what_changes_and_a_slow_replay_holds_up_nothing(owner, monkeypatch):
    text = (await owner.get("/files/house.toml")).value("text") + '[watch]\nwhen = "lamp.on"\nalert = "Lit"'
    assert (await owner.post("/files/house.toml", text=text)).text.count("Last week It would not have started") == 1
    monkeypatch.setattr(previews, "REPLAY_SECONDS", 0)
    slow = await owner.post("/files/house.toml", text=text)
    assert "cannot be replayed" in slow.text and slow.value("previewed")


async def test_a_key_is_picked_by_pressing_it(home, form, monkeypatch):
    monkeypatch.setattr(presses, "SETTLE_SECONDS", 0.2)
    dimmer = Dimmer(home.house.rooms["den"], "dimmer")
    await until(lambda: home.hub.layout.names.find("dimmer"))
    listeners = len(home.hub.feed.listeners)
    waiting = asyncio.create_task((await form("/new/remotes")).send(listen="key"))
    await until(lambda: len(home.hub.feed.listeners) > listeners)
    for action in ("up_press", "up_hold", "up_hold_release"):
        dimmer.press(action)
    new = await waiting
    assert (new.values["remote"], new.values["jobs.0.thing"]) == ("dimmer", "up_hold")
    new = await new.send({"add:controls": "den.lights", "add:jobs.0.then.cards": "radiator"})
    await new.save({"jobs.0.then.cards.0.levels.0.value": "23"})
    dimmer.press("on_press")
    await until(lambda: home.house.devices[HOSTILE].on)
    dimmer.press("up_hold")
    await until(lambda: home.house.devices["radiator"].setpoint == 23)
    monkeypatch.setattr(presses, "WAIT_SECONDS", 0.01)
    silent = await (await form("/edit/remotes/dimmer")).send(listen="key")
    assert "No key was pressed" in silent.page.text and len(home.hub.feed.listeners) == listeners


async def test_a_value_follows_its_weekly_schedule_and_a_radiator_follows_it(home, form):
    new = await (await form("/new/values")).send({"name": "Comfort", "kind": "number"}, add="schedule")
    new = await new.send(
        {"min": "16", "max": "24", "schedule.0.start": "06:30", "schedule.0.value": "21"}, add="schedule"
    )
    typed = {"schedule.1.start": "11:00", "schedule.1.value": "30", "schedule.1.days.6": None}
    wrong = await new.send(typed, preview="")
    assert wrong.page.status == 400 and ".toml" not in wrong.page.text and "schedule.1.days.6" not in wrong.values
    await wrong.save({"schedule.1.value": "18,5"})
    assert (await home.ask("flags.list"))["flags"] == {"comfort": 18.5}
    new = await (await form("/new/goals")).send({"name": "Warm", "add:then.cards": "radiator"})
    await new.save({"then.cards.0.levels.0.follows": "house.comfort", "keeps": "true"})
    await until(lambda: home.house.devices["radiator"].setpoint == 18.5)


async def test_a_person_gets_a_phone_and_links(home, owner, form):
    Phone(home.house, "phone")
    await until(lambda: home.hub.layout.names.find("phone"))
    await (await (await form("/new/people")).send({"name": "Zoë", "add:trackers": "phone"})).save()
    assert [each["name"] for each in (await home.ask("people.list"))["people"][0]["trackers"]] == ["phone"]
    await (await (await form("/edit/people/zoe")).send(remove="trackers.0")).save()
    link = (await owner.post("/edit/people/zoe/url")).value("c-arriving")
    await owner.get(link[link.index("/presence") :])
    assert (await home.ask("people.list"))["anyone_home"] is True
    await owner.post("/edit/people/zoe/remove")
    assert not home.hub.people.people


async def test_prices_hold_at_once_and_other_settings_stay(home, form):
    home.hub.host.catalog["energy"] = installed()["energy"]
    (home.directory / "engine.toml").write_text('[energy]\ndecimal = ","  # as my supplier has it\n')
    new = await (await (await form("/settings/prices")).send(add="schedule")).send(add="schedule")
    typed = {"schedule.0.value": "0.2", "schedule.1.start": "00:00", "schedule.1.value": "0.3"}
    wrong = await new.send(typed, preview="")
    assert wrong.page.status == 400
    await wrong.save({"schedule.1.start": "07:00"})
    await until(lambda: home.hub.layout.names.find("tariff"))
    await home.activate('[dear]\nwhen = "tariff.price == 0.3"\nalert = "Dear"')
    await until(lambda: home.messages)
    assert "# as my supplier has it" in (home.directory / "engine.toml").read_text()


BROKEN = [
    {"then": "x", "then.cards.0.thing": "lamp"},
    {"then.cards.0.thing": "gone", "when.rows.0.thing": "a.b.c.d", "name": "x", "preview": ""},
    {"then.cards.0.thing": "(text)", "then.cards.0.text": "lamp.on) or (", "name": "x", "preview": ""},
    {"remove": "name.x.y", "add": "name", "name": "x"},
    {"opened": "[" * 5000, "preview": ""},
    {f"then.cards.{number}.thing": "lamp" for number in range(400)},
]


async def test_a_broken_form_is_refused(home, owner):
    for fields in BROKEN:
        assert (await owner.post("/new/goals", **fields)).status == 400, str(fields)[:200]
    assert list(home.hub.heart.goals) == ["hall"]
