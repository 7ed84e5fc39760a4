import html
import re
import tomllib

from multidict import MultiDict

from hub.store.history import Point
from hub.web import schema_form
from hub.web.plot import TimeAxis, plot
from integrations.simulator import Phone
from tests.hub.web.client import HOSTILE
from tests.support.mosquitto import until


def goal_file(home, name="house.toml"):
    return (home.directory / "goals" / name).read_text()


async def edit(owner, old, new, file="house.toml"):
    opened = await owner.get(f"/files/{file}")
    text = opened.value("text").replace(old, new).replace("\n", "\r\n")  # as a browser sends it
    return await owner.post(f"/files/{file}", text=text, mark=opened.value("mark"))


def lamp_of(home):
    return home.hub.layout.parts(home.hub.layout.names.find("lamp"))[0].id


async def test_every_link_leads_to_a_page_where_text_stays_text(home, owner):
    await home.activate(f"[watch]\nwhen = 'house.away'\nalert = '{HOSTILE}'")
    await home.ask("flags.set", flag="away", value=True)
    await until(lambda: home.messages)
    waiting, seen = ["/"], {"/"}
    while waiting:
        page = await owner.get(path := waiting.pop())
        assert page.status == 200, path
        assert "<script>" not in page.source or not page.source.startswith("<!doctype html>"), path
        links = {html.unescape(each) for each in re.findall(r'(?:href|src)="([^"#]+)', page.source)}
        assert all(each.startswith("/") for each in links), path
        waiting += links - seen
        seen |= links
    assert {"/devices/lamp/why", "/goals/watch/edit", "/recipes/motion_light", "/devices/script_alert_x_script"} <= seen


async def test_a_recipe_offers_what_fits_and_acts_only_once_activated(home, owner):
    await owner.post("/goals/hall/retire")
    form = await owner.get("/recipes/evening_light")
    assert re.findall(r'<option value="(\w+)"', form.source) == ["lamp", "script_alert_x_script"]
    wrong = await owner.post("/recipes/motion_light", **{"slot-area": "hall", "slot-linger": "soon", "name": "Pass"})
    assert (wrong.status, wrong.value("slot-linger"), wrong.value("name")) == (400, "soon", "Pass")
    home.house.rooms["hall"].enter()
    await until(lambda: home.hub.world.read(("area:hall", "occupancy"), home.hub.clock.now()).value)
    preview = await owner.post("/recipes/motion_light", **{"slot-area": "hall", "slot-linger": "1m", "name": "Lit"})
    assert "May move Lamp Would now switch the lamp on" in preview.text and not home.hub.heart.goals
    assert (await owner.activate(preview, "lit.toml")).path == "/goals/lit"
    await until(lambda: home.house.devices["lamp"].on)
    assert tomllib.loads(goal_file(home, "lit.toml"))["lit"]["linger"] == "1m"


async def test_a_person_by_form_opens_the_recipes_that_need_one_and_rooms_are_ticked(home, owner):
    Phone(home.house, "phone")
    await until(lambda: home.hub.layout.names.find("phone"))
    assert "Last one out Needs a person." in (await owner.get("/recipes")).text
    assert '<option value="phone">' in (await owner.get("/recipes/person")).source
    preview = await owner.post("/recipes/person", **{"slot-who": "Parent", "slot-tracker": "phone", "slot-wait": "5m"})
    await owner.activate(preview, "parent_person.toml")
    assert 'href="/recipes/last_out"' in (await owner.get("/recipes")).source
    assert (await owner.post("/recipes/last_out")).status == 400
    ticked = [("csrf", owner.csrf), ("slot-rooms", "den"), ("slot-rooms", "hall")]
    await owner.activate(await owner.request("POST", "/recipes/last_out", data=ticked), "last_out.toml")
    assert {"last_out_den", "last_out_hall"} <= home.hub.heart.goals.keys()


async def test_a_room_is_renamed_and_a_lamp_that_joins_it_is_accepted_from_home(home, owner):
    renamed = await owner.post("/areas/hall", name="Кухня & Children's room")
    assert "Кухня & Children's room" in renamed.text
    await owner.post("/devices/script_alert_x_script", name="2nd lamp", area="Кухня & Children's room")
    assert "2nd lamp has joined the room" in (await owner.get("/")).text
    await owner.post("/goals/hall/accept", devices="d_2nd_lamp")
    assert "has joined" not in (await owner.get("/")).text
    assert "May move Lamp, 2nd lamp" in (await owner.get("/goals/hall")).text.replace(" ,", ",")


async def test_a_mistake_is_shown_at_its_line_and_loses_nothing(home, owner):
    before = goal_file(home)
    page = await edit(owner, "hall.lights.on", "hall.lihgts.on")
    assert page.status == 400 and "Line 4 hall.maintain:" in page.text and "lihgts" in page.value("text")
    assert goal_file(home) == before


async def test_only_the_text_that_was_previewed_is_activated(home, owner):
    preview = await edit(owner, '"2m"', '"3m"')
    other = preview.value("text") + 'allow = ["high_risk"]\n'
    fields = {name: preview.value(name) for name in ("mark", "previewed")}
    again = await owner.post("/files/house.toml", text=other, activate="", **fields)
    assert "Allows high risk" in again.text and (await home.ask("goals.show", name="hall"))["version"] == 1


async def test_a_device_that_came_after_the_preview_is_not_taken_unseen(home, owner):
    preview = await edit(owner, '"2m"', '"3m"')
    await home.ask("devices.assign", devices=["script_alert_x_script"], area="hall")
    again = await owner.activate(preview, "house.toml")
    assert '<script>alert("x")</script>' in again.text.partition("Would now")[0] and '"2m"' in goal_file(home)


async def test_a_file_changed_meanwhile_is_replaced_only_after_a_warning(home, owner):
    preview = await edit(owner, '"2m"', '"3m"')
    (home.directory / "goals/house.toml").write_text(f"# by hand\n{goal_file(home)}")
    warned = await owner.activate(preview, "house.toml")
    assert warned.status == 409 and "by hand" in goal_file(home) and '"3m"' in warned.value("text")
    again = await owner.post("/files/house.toml", text=warned.value("text"), mark=warned.value("mark"))
    await owner.activate(again, "house.toml")
    assert '"3m"' in goal_file(home)


async def test_returning_to_a_version_keeps_the_comments(home, owner):
    original = goal_file(home)
    await owner.activate(await edit(owner, 'linger    = "2m"', 'linger    = "1h1m1s"\npriority = 3'), "house.toml")
    await owner.activate(await owner.get("/goals/hall/edit?version=1"), "house.toml")
    assert goal_file(home) == original
    await owner.activate(await owner.get("/goals/hall/edit?version=2"), "house.toml")
    shown = await home.ask("goals.show", name="hall")
    assert (shown["version"], shown["source"]["linger"], shown["priority"]) == (4, 3661, 3)


async def test_a_retired_goal_stays_in_its_file_as_a_comment(home, owner):
    await owner.activate(await edit(owner, "# Lit", '[dark]\nwhen = "house.x"\nalert = "x"\n\n# Lit'), "house.toml")
    await owner.post("/goals/dark/retire")
    await home.ask("setup", activate=True)
    assert list(home.hub.heart.goals) == ["hall"] and goal_file(home).startswith('# [dark]\n# when = "house.x"')


async def test_a_goal_of_another_file_is_not_replaced(home, owner):
    page = await owner.post("/files/new.toml", text='[Hall]\nmaintain = "lamp.on"')
    assert "already a goal hall, in house.toml" in page.text


async def test_only_goal_files_can_be_opened(home, owner):
    (home.directory / "engine.toml").write_text("# private")
    for name in "..%2Fengine.toml", "%2Fetc%2Fx.toml", ".hidden.toml", "notes.txt", "a%00.toml", "x" * 300 + ".toml":
        page = await owner.get(f"/files/{name}")
        assert page.status == 404 and "private" not in page.source, name


async def test_devices_are_commanded_placed_and_renamed(home, owner):
    await owner.post("/control", id=lamp_of(home), name="brightness", value="40")
    assert home.house.devices["lamp"].brightness == 40
    assert (
        "brightness is a number" in (await owner.post("/control", id=lamp_of(home), name="brightness", value="x")).text
    )
    ticked = [("csrf", owner.csrf), ("device", "lux"), ("device", "lock")]
    refused = await owner.request("POST", "/devices", data=[*ticked, ("area", "!!")])
    assert refused.source.count(" checked>") == 2 and refused.value("area") == "!!"
    await owner.request("POST", "/devices", data=[*ticked, ("area", "Entrée")])
    assert (await owner.post("/devices/lock", name="Dør", area="entree")).path == "/devices/dor"
    placed = {each["name"] for each in (await home.ask("devices.list"))["devices"] if each["area"] == "entree"}
    assert placed == {"lux", "dor"}


async def test_a_spreadsheet_takes_a_devices_text_as_text(home, owner):
    [radiator] = home.hub.layout.parts(home.hub.layout.names.find("radiator"))
    home.hub.history.record((radiator.id, "mode"), home.hub.clock.wall(), "=1+1")
    assert ",radiator.mode,'=1+1," in (await owner.get("/history/radiator")).source


async def test_why_marks_the_band_the_commands_and_a_hold(home, owner):
    await owner.post("/goals/hall/retire")
    await home.activate('[bright]\nmaintain = "100 <= hall.illuminance <= 900"\nusing = ["lamp"]')
    await until(lambda: home.house.devices["lamp"].on)
    await owner.post("/control", id=lamp_of(home), name="on", value="false")
    await until(lambda: home.hub.heart.goals["bright"].status.code == "held")
    for path in "/goals/bright/why", "/devices/lamp/why":
        page = await owner.get(path)
        assert {"line", "command", "hold"} <= set(re.findall(r'<path class="(\w+)"', page.source))
        assert "Permission the mandate bright@1" in page.text
    assert 'class="band"' in (await owner.get("/goals/bright/why")).source


def test_a_plot_steps_leaves_gaps_and_keeps_a_spike():
    points = [Point(0, 0.0), Point(100, 10.0), Point(100.1, 5.0), Point(200, None), Point(300, 5.0), Point(400, 5.0)]
    drawn = plot(TimeAxis(0, 400), points, (2, None))
    assert (drawn.line, drawn.band) == ("M0 100H100V50V0V50H200M300 50H400", "M0 0H400V80H0z")
    assert plot(TimeAxis(0, 1), [Point(0, None)]) is None


def test_a_templates_form_gives_values_of_the_schemas_types():
    kinds = {"a": {"type": "integer"}, "b": {"type": "boolean"}, "c": {"enum": [1, 2]}, "d": {"type": "object"}}
    schema = {"properties": kinds | {"e": {"type": "array", "items": {"type": "string"}}, "f": {"type": "string"}}}
    form = {"with-a": " 7 ", "with-c": "2", "with-d": "{x = 1}", "with-e": "p, q,", "with-f": ""}
    assert schema_form.values(schema, MultiDict(form)) == {"a": 7, "b": False, "c": 2, "d": {"x": 1}, "e": ["p", "q"]}


async def test_a_role_is_corrected_on_the_devices_page(home, owner):
    part = (await owner.get("/devices/lamp")).value("part")
    page = await owner.post("/devices/lamp/role", part=part, role="setting")
    assert page.status == 200
    assert (await home.ask("devices.show", name="lamp"))["entities"][0]["role"] == "setting"
