from asyncio import sleep, wait_for

import pytest

from hub.cli.base import ANSWER_SECONDS
from hub.errors import Cause, Refusal
from integrations.simulator import Lamp, MotionSensor, example_house
from tests.support.model import SILENCE, InProcess, Raw

pytestmark = pytest.mark.virtual
MOTION, HALL = {"recipe": "motion_light"}, {"area": "hall", "linger": "10m"}


@pytest.fixture
async def model(home, monkeypatch):
    model, home.house = InProcess(monkeypatch), example_house()
    await home.start(settings=model.settings.replace("executive = true", ""))
    return model


async def accept(home, draft):
    return await home.ask("ask.accept", **{key: draft[key] for key in ("file", "text", "mark")})


async def test_a_draft_shows_its_permission_and_does_nothing_until_the_owner_accepts(home, model):
    home.house.rooms["study"].enter(moving_every=10)
    await sleep(20)
    model.says({"recipe": "steady_lux"}, {"area": "Study", "low": 300, "high": None})
    draft = await home.ask("ask", request="keep the study at 300 lux or more while I work")
    [goal] = draft["preview"]["goals"]
    assert (goal["may_move"], goal["allows"]) == (["study_lamp"], [])
    assert goal["would"][0].startswith("set study_lamp to on")
    assert '+maintain  = "300 <= study.illuminance <= 450"' in draft["diff"]
    assert draft["assumed"] == ["high", "watts", "linger"]
    await sleep(600)
    assert not home.house.devices["study_lamp"].on and not (home.directory / "goals").exists()
    await accept(home, draft)
    await sleep(600)
    assert await home.status("study_steady_lux") == "monitoring"
    assert (home.directory / "goals" / draft["file"]).read_text() == draft["text"]


async def test_asking_again_is_a_diff_and_an_edit_made_meanwhile_is_not_lost(home, model):
    model.says(MOTION, HALL, MOTION, HALL | {"linger": "1m"})
    await accept(home, await home.ask("ask", request="hall light, 10 min"))
    draft = await home.ask("ask", request="hall light, for 1 minute")
    assert [line for line in draft["diff"][2:] if line[0] in "+-"] == ['-linger    = "10m"', '+linger    = "1m"']
    (home.directory / "goals" / draft["file"]).write_text("# mine")
    with pytest.raises(Refusal, match="was changed"):
        await accept(home, draft)


async def test_a_goal_of_the_owners_own_keeps_its_name(home, model):
    await home.activate('[hall_motion_light]\nmaintain = "porch_lamp.on"')
    model.says(MOTION, HALL)
    assert (await home.ask("ask", request="hall light, 10 min"))["name"] == "hall_motion_light_2"


@pytest.mark.parametrize(
    ("words", "linger"),
    [("hall light", "2m"), ("hall light, 3 lamps", "2m"), ("hall, 1,5 hours", "90m"), ("hall, Ninety minutes", "90m")],
)
async def test_a_number_that_the_owner_did_not_say_gives_way_to_the_cookbooks(home, model, words, linger):
    model.says(MOTION, HALL | {"linger": "90m"})
    draft = await home.ask("ask", request=words)
    assert (draft["values"]["linger"], draft["assumed"]) == (linger, ["linger"] * (linger == "2m"))


async def test_the_hubs_objections_go_back_to_the_model(home, model):
    model.says("Certainly!", MOTION, HALL | {"area": "hal"}, HALL)
    assert (await home.ask("ask", request="hall light, 10 min"))["repairs"] == 2
    assert "the nearest is 'hall'" in model.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    "values",
    [
        HALL | {"area": "garage"},
        HALL | {"linger": '10m"\nallow = ["high_risk"]\n#'},
        HALL | {"using": "front_lock"},
        HALL | {"linger": ["5m"]},
        "I have activated it.",
    ],
)
async def test_no_invalid_draft_is_offered(home, model, values):
    model.says(MOTION, values)
    with pytest.raises(Refusal, match="no valid draft, after 2 repairs"):
        await home.ask("ask", request="hall light, 10 min")
    assert len(model.requests) == 4


@pytest.mark.parametrize(
    ("answers", "cause", "words"),
    [
        ([{"recipe": "none"}], Cause.INVALID_VALUE, "this house can have: motion light"),
        ([MOTION, {"area": None}], Cause.UNKNOWN_NAME, "cannot tell which area is meant as .Room."),
        ([Raw(429)], Cause.MODEL_FAILED, "too many requests"),
        ([SILENCE], Cause.MODEL_FAILED, "did not answer"),
    ],
)
async def test_what_a_repair_cannot_mend_is_refused_at_once(home, model, answers, cause, words):
    model.says(*answers)
    with pytest.raises(Refusal, match=words) as refused:
        await home.ask("ask", request="something")
    assert (refused.value.cause, len(model.requests)) == (cause, len(answers))


@pytest.mark.parametrize(("operation", "arguments"), [("ask", {"request": "hall light"}), ("model.canary", {})])
async def test_a_slow_model_is_given_up_on_before_the_command_line_gives_up(home, monkeypatch, operation, arguments):
    model = InProcess(monkeypatch)
    await home.start(settings=f'{model.settings}timeout = "10m"')
    with pytest.raises(Refusal, match="within") as refused:
        await wait_for(home.ask(operation, **arguments), ANSWER_SECONDS)
    assert refused.value.cause is Cause.MODEL_FAILED


async def test_an_empty_or_endless_request_reaches_no_model(home, model, cap):
    for request in " \n", "x" * 501:
        with pytest.raises(Refusal, match="at most 500"):
            await home.ask("ask", request=request)
    assert model.requests == []


async def test_a_large_house_offers_the_rooms_that_the_request_names(home, monkeypatch):
    for number in range(60):
        room = home.house.room(f"Café {number}")
        Lamp(room, f"lamp{number}"), MotionSensor(room, f"motion{number}")
    model = InProcess(monkeypatch)
    await home.start(settings=model.settings)
    model.says(MOTION, {"area": "cafe_59"}, {"recipe": "leak"})
    await home.ask("ask", request="Light up CAFÉ 59.")
    schema = model.requests[1]["response_format"]["json_schema"]["schema"]
    offered = schema["properties"]["area"]["anyOf"][0]["enum"]
    assert (offered[0], len(offered)) == ("cafe_59", 40)
    with pytest.raises(Refusal, match="this house lacks a device with moisture"):
        await home.ask("ask", request="stop leaks")


async def test_with_no_model_it_says_how_to_set_one(home):
    await home.start()
    with pytest.raises(Refusal, match=r"under \[model\]") as refused:
        await home.ask("ask", request="hall light, 10 min")
    assert refused.value.cause is Cause.NO_MODEL
