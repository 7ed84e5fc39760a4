"""A page that was left open changes only what its reader changed, and brings nothing back."""


async def user(home, name):
    return next(each for each in (await home.ask("users.list"))["users"] if each["name"] == name)


async def test_rights_that_were_taken_meanwhile_stay_taken(home, owner):
    await home.ask("users.add", name="sitter", role="guest", rooms=["hall", "den"], high_risk=True)
    form = (await owner.get(path := "/settings/users/sitter")).form(path)
    await home.ask("users.set", name="sitter", rooms=["den"], high_risk=False)
    form["until"] = "2026-03-09"
    await owner.request("POST", path, data=form)
    sitter = await user(home, "sitter")
    assert (sitter["rooms"], sitter["high_risk"], sitter["until"][:10]) == (["den"], False, "2026-03-09")


async def test_a_role_that_was_lowered_meanwhile_stays_low(home, owner):
    await home.ask("users.add", name="lodger", role="member")
    form = (await owner.get(path := "/settings/users/lodger")).form(path)
    await home.ask("users.set", name="lodger", role="guest", rooms=["den"], until="2026-03-09")
    form["high_risk"] = "on"
    await owner.request("POST", path, data=form)
    lodger = await user(home, "lodger")
    assert (lodger["role"], lodger["rooms"], lodger["high_risk"]) == ("guest", ["den"], True) and lodger["until"]


async def test_a_guest_gets_the_room_that_was_ticked_though_another_has_its_name_now(home, owner):
    await home.ask("users.add", name="sitter", role="guest", rooms=["hall"])
    form = (await owner.get(path := "/settings/users/sitter")).form(path)
    form["room"] = home.hub.layout.names.find("den")
    await home.ask("areas.rename", area="den", name="Study")
    await home.ask("areas.rename", area="hall", name="Den")
    await owner.request("POST", path, data=form)
    assert (await user(home, "sitter"))["rooms"] == ["study"]


async def test_a_place_that_was_changed_meanwhile_stays(home, owner):
    form = (await owner.get(path := "/settings/place")).form(path)
    settings = home.directory / "engine.toml"
    settings.write_text("[home]\nlatitude = 48.2\nlongitude = 16.4\n")
    form["timezone"] = "Europe/Vienna"
    await owner.request("POST", path, data=form, allow_redirects=False)
    assert "48.2" in settings.read_text() and "Europe/Vienna" in settings.read_text()


async def test_the_switch_of_a_removed_flag_does_not_bring_it_back(home, owner):
    await home.ask("flags.add", flag="party")
    await home.ask("flags.remove", flag="party")
    await owner.post("/flags", id="party", name="value", value="true")
    assert "party" not in home.hub.world.flags


async def test_a_refused_form_leads_back_to_its_own_page(owner):
    form, referer = {"csrf": owner.csrf, "name": "Hall"}, {"Referer": f"{owner.url}/devices?area=den"}
    page = await owner.request("POST", "/areas/den", data=form, headers=referer)
    assert page.path == "/devices?area=den" and 'class="bad"' in page.source
    future = await owner.get("/goals/hall/why?at=2031-01-01T10:00")
    assert future.status == 400 and 'name="at"' in future.source
