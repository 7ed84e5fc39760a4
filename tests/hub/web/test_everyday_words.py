"""What a family reads has titles and labels, and none of the names that goal files use."""

from hub.control.accounts.access import Access
from hub.control.operations import perform
from hub.control.panels import attention
from tests.support.mosquitto import until


async def test_the_journal_has_titles_for_people_goals_scenes_and_values(home, owner):
    await home.activate("[scene.film_night]\nset = 'lamp.off'\n[night_watch]\nwhen = 'house.gone_out'\nalert = 'Hello'")
    await home.ask("users.add", name="Mary Ann", role="member")
    access = Access(home.directory)
    mary = access.session(access.open_session("mary_ann"), clock_trusted=True)
    await perform(home.hub, "flags.set", {"flag": "gone_out", "value": True}, mary)
    await perform(home.hub, "scenes.set", {"name": "film_night"}, mary)
    await home.ask("goals.pause", name="night_watch")
    text = (await owner.get("/journal?kind=changes")).text
    assert "Mary Ann set “Gone out” to on." in text and "Mary Ann set the scene “Film night”." in text
    assert "paused “Night watch”." in text and "_" not in text


async def test_the_list_of_devices_and_a_goal_speak_as_the_tiles_do(owner):
    devices = (await owner.get("/devices")).text
    assert "Locked" in devices and "Nobody" in devices and "setpoint" not in devices
    goal = (await owner.get("/goals/hall")).text.partition("own terms")[0]
    assert "motion just now Nobody" in goal and "motion.occupancy" not in goal and "observed" not in goal


async def test_a_goal_is_found_by_the_devices_that_it_reads_or_moves(owner):
    for search, found in ("Lamp", True), ("hall motion", True), ("blind", False):
        assert ('id="goal-hall"' in (await owner.get(f"/goals?search={search}")).source) == found


async def test_a_scene_names_the_device_that_it_could_not_set(home, owner):
    await home.activate("[scene.bright]\nset = 'lamp.on'")
    home.house.devices["lamp"].cut_power()
    await until(lambda: not attention.is_reachable(home.hub, home.hub.layout.names.find("lamp")))
    assert "Bright: It did not work for Lamp." in (await owner.post("/scenes", scene="bright")).text
