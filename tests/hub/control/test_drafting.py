import functools
from asyncio import sleep, wait_for

import pytest

from hub.cli.base import ANSWER_SECONDS
from hub.errors import Cause, Refusal
from integrations.simulator import Lamp, MotionSensor, example_house
from tests.support.daemon import NO_BROKER
from tests.support.home import installed
from tests.support.model import SILENCE, InProcess, Raw
from tests.support.refusals import refused_with
from tests.support.requests import HOUSEHOLD, labelled, offered, other_house, verdict, zigbee_house

pytestmark = pytest.mark.virtual
CLOSE = "movie night lighting"  # which fits two recipes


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
    await accept(home, await home.ask("ask", request="hall motion light, 10 min"))
    draft = await home.ask("ask", request="hall motion light, for 1 minute")
    assert [line for line in draft["diff"][2:] if line[0] in "+-"] == ['-linger    = "10m"', '+linger    = "1m"']
    (home.directory / "goals" / draft["file"]).write_text("# mine")
    with refused_with(Cause.CONFLICT):
        await accept(home, draft)


async def test_a_goal_of_the_owners_own_keeps_its_name(home, model):
    await home.activate('[hall_motion_light]\nmaintain = "porch_lamp.on"')
    assert (await home.ask("ask", request="hall motion light, 10 min"))["name"] == "hall_motion_light_2"


async def test_the_model_is_asked_only_among_close_recipes_and_sees_no_name(home, model):
    assert (await home.ask("ask", request="hall light on motion"))["chosen_by"] == "words" and not model.requests
    model.says({"recipe": "film_light"})
    draft = await home.ask("ask", request=CLOSE)
    assert (draft["chosen_by"], draft["values"]["player"]) == ("model", "tv")
    assert offered(model.requests[0]) == ["film_light", "evening_light", "none"]
    assert "living" not in str(model.requests)


async def test_a_question_back_is_answered_one_slot_at_a_time(home, model):
    answers = {}
    for about, answer in ("first", "car_charger"), ("second", "Water heater"):
        asked = await home.ask("ask", request="stay under 4 kW", answers=answers)
        assert asked["question"]["about"] == about
        assert ("car_charger" in str(asked["question"]["choices"])) == (about == "first")
        answers = asked["answers"] | {about: answer}
    draft = await home.ask("ask", request="stay under 4 kW", answers=answers)
    assert '["water_heater", "car_charger"]' in draft["text"] and "<= 4000" in draft["text"]


@pytest.mark.parametrize(
    "answers",
    [
        {"area": "garage"},
        {"area": "hall", "linger": '10m"\nallow = ["high_risk"]\n#'},
        {"area": "hall", "using": "front_lock"},
        {"recipe": "unlock"},
        {str(number): "" for number in range(21)},
    ],
)
async def test_an_answer_is_checked_as_a_form_is(home, model, answers):
    with pytest.raises(Refusal) as refused:
        await home.ask("ask", request="motion light", answers=answers)
    assert refused.value.cause in (Cause.INVALID_VALUE, Cause.UNKNOWN_NAME)


async def test_what_the_recipe_has_no_place_for_is_said(home, model):
    draft = await home.ask("ask", request="hall light on at 30% when someone walks in, but only on Tuesdays")
    assert (draft["recipe"], draft["unused"]) == ("motion_light", ["30%", "tuesdays"])


async def test_a_number_beyond_its_slot_is_refused_and_not_replaced(home, model):
    with pytest.raises(Refusal, match="from 1 to 5000"):
        await home.ask("ask", request="keep the study at 9000 lux or more")


async def test_the_hubs_objections_go_back_to_the_model_twice(home, model):
    model.says("Certainly!", {"recipe": "away"}, {"recipe": "film_light"}, {"recipe": "away"})
    assert (await home.ask("ask", request=CLOSE))["repairs"] == 2
    assert "must give one of film_light" in model.requests[-1]["messages"][-1]["content"]
    with pytest.raises(Refusal) as refused:
        await home.ask("ask", request=CLOSE)
    assert (refused.value.cause, len(model.requests)) == (Cause.MODEL_FAILED, 6)


@pytest.mark.parametrize("answer", [Raw(429), SILENCE])
async def test_a_failing_server_is_asked_once(home, model, answer):
    model.says(answer)
    with pytest.raises(Refusal) as refused:
        await home.ask("ask", request=CLOSE)
    assert (refused.value.cause, len(model.requests)) == (Cause.MODEL_FAILED, 1)


@pytest.mark.parametrize(("operation", "arguments"), [("ask", {"request": CLOSE}), ("model.canary", {})])
async def test_a_slow_model_is_given_up_on_before_the_command_line_gives_up(home, monkeypatch, operation, arguments):
    model, home.house = InProcess(monkeypatch), example_house()
    await home.start(settings=f'{model.settings}timeout = "10m"')
    with pytest.raises(Refusal, match="within") as refused:
        await wait_for(home.ask(operation, **arguments), ANSWER_SECONDS)
    assert refused.value.cause is Cause.MODEL_FAILED


async def test_an_empty_or_endless_request_reaches_no_model(home, model, cap):
    for request in " \n", "x" * 501:
        with pytest.raises(Refusal, match="at most 500"):
            await home.ask("ask", request=request)
    assert model.requests == []


async def test_a_large_house_has_its_rooms_told_apart(home, monkeypatch):
    for number in range(60):
        room = home.house.room(f"Café {number}")
        Lamp(room, f"lamp{number}"), MotionSensor(room, f"motion{number}")
    await home.start(settings=InProcess(monkeypatch).settings)
    draft = await home.ask("ask", request="Light up CAFÉ 59 on motion, for 5 minutes.")
    assert draft["values"] == {"area": "cafe_59", "linger": "5m"}
    for request, lacked in ("stop leaks", "a device with moisture"), ("motion light in café 61", "'cafe 61'"):
        with pytest.raises(Refusal, match=lacked):
            await home.ask("ask", request=request)


def chooses_well(case, request):
    wanted = offered(request)[0] if "asks" in case else case.get("recipe")
    return {"recipe": wanted if wanted in offered(request) else "none"}


@pytest.mark.slow
@pytest.mark.parametrize("which", ["tuning", "contrary", "other_house", "zigbee_house"])
async def test_the_labelled_requests_come_out_right_if_the_model_chooses_well(home, monkeypatch, which):
    build = {"other_house": other_house, "zigbee_house": zigbee_house}.get(which, example_house)
    model, home.house = InProcess(monkeypatch), build()
    home.catalog["mqtt"] = installed()["mqtt"]
    await home.start(HOUSEHOLD * (build is example_house), f"{model.settings}{NO_BROKER}")
    wrong = []
    for case in labelled(which):
        model.says(functools.partial(chooses_well, case))
        try:
            answer = await home.ask("ask", request=case["say"])
        except Refusal as refusal:
            answer = refusal.cause, str(refusal)
        if (verdict(case, answer) == "right") == case.get("missed", False):
            wrong.append(case["say"])
    assert wrong == []


async def test_with_no_model_clear_words_give_a_goal_that_is_kept(home):
    home.house = example_house()
    await home.start()
    draft = await home.ask("ask", request="hall motion light, 10 min")
    assert (draft["chosen_by"], draft["model"]) == ("words", None)
    await accept(home, draft)
    home.house.rooms["hall"].enter()
    await sleep(10)
    assert home.house.devices["hall_lamp"].on


@pytest.mark.parametrize(("words", "recipe"), [(CLOSE, "film_light"), ("hall lamp until 23:00", "evening_light")])
async def test_with_no_model_the_owner_chooses_among_recipes_that_fit_alike_or_in_part(home, words, recipe):
    home.house = example_house()
    await home.start()
    question = (await home.ask("ask", request=words))["question"]
    assert question["about"] == "recipe" and recipe in [choice["value"] for choice in question["choices"]]
    draft = await home.ask("ask", request=words, answers={"recipe": recipe})
    assert (draft["chosen_by"], draft["recipe"]) == ("answer", recipe)


async def test_with_no_model_what_no_recipe_does_is_refused(home):
    home.house = example_house()
    await home.start()
    with refused_with(Cause.INVALID_VALUE):
        await home.ask("ask", request="order a pizza")


@pytest.mark.slow
@pytest.mark.parametrize("which", ["everyday", "contrary"])
async def test_with_no_model_no_labelled_request_gives_a_wrong_draft(home, which):
    home.house = example_house()
    home.catalog["mqtt"] = installed()["mqtt"]
    await home.start(HOUSEHOLD, NO_BROKER)
    wrong = []
    for case in labelled(which):
        try:
            answer = await home.ask("ask", request=case["say"])
        except Refusal as refusal:
            answer = refusal.cause, str(refusal)
        if verdict(case, answer) == "wrong draft" and not case.get("missed"):
            wrong.append(case["say"])
    assert wrong == []
