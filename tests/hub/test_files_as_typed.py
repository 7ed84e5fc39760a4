"""Settings and goal files as people save and type them: the same result, or a message that names the cause."""

import unicodedata

import pytest

from hub.daemon.check import check
from hub.errors import Refusal
from hub.goals.files import read_goals
from hub.plugins.catalog import configured
from hub.settings import load_settings
from hub.toml_file import TomlFile, read_text
from integrations.simulator import Lamp
from tests.support.home import installed

SETTINGS = """[devices."café heater"]
does = "heat"
max_on = "45m"
[energy]
schedule = [{ from = "07:00", price = 0.31 }]
"""
GOALS = '[cafe]\nwhen = "café.occupancy"\nmaintain = "lamp.on"\nyield_for = "5m"\n'
HABITS = {
    "Notepad": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "macOS": lambda text: unicodedata.normalize("NFD", text),
    "capitals": str.title,
    "hyphens": lambda text: text.replace("_", "-"),
    "indented": lambda text: text.replace("\n", " \n\t"),
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_habit_changes_nothing(tmp_path, habit):
    def read(respell):
        (tmp_path / "engine.toml").write_bytes(respell(SETTINGS).encode())
        (tmp_path / "goals.toml").write_bytes(respell(GOALS).encode())
        settings = load_settings(tmp_path / "engine.toml")
        (draft,) = read_goals([TomlFile("goals.toml", read_text(tmp_path / "goals.toml"))])
        return settings.devices, configured(settings, installed()), draft.id, draft.source

    assert read(HABITS[habit]) == read(str)


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("engine", "```toml\n[home]\n```", "1: Invalid statement; leave out the lines with ```"),
        ("engine", "[home]\nlatitude = 52,4", "write a decimal with a point"),
        ("engine", "[home]\ntrust_clock = False", "write true or false"),
        ("engine", '[web]\nkey_file = "C:\\Users\\me.pem"', "with /"),
        ("engine", '[web]\nnames = "hub.example"', "2: web.names: must be a list"),
        ("engine", '[devices.plug]\ndoes = "lights"', "2: devices.plug.does: must be 'heat', 'cool'"),
        ("engine", '[energy]\nvat = "21"', "2: energy.vat: must be number, with no quotes"),
        ("engine", "[energy]\nvat = nan", "2: energy.vat: must be a finite number"),
        ("engine", '[energy]\nschedule = [{ from = "07:00", price = nan }]', "price: must be a finite number"),
        ("engine", '[energy]\nschedule = [{from = "07:00", price = 1}, {from = "7:00", price = 2}]', "two prices"),
        ("engine", '[energy]\ntimezone = "Mars"', "is no time zone"),
        (
            "goals",
            '[a]\nmaintain = """lamp.on  # first\n  and fan.on"""',
            "2: a.maintain: a condition holds no comment",
        ),
        ("goals", """[a]\nmaintain = 'radiator.mode in ["heat" "auto"]'""", "put a comma between them"),
        ("goals", '[a]\nmaintain = "shed.temperature > \u22125"', "write a minus as -"),
        (
            "goals",
            '[a]\nmaintain = "lamp.on"\npriority = "10"',
            "3: a.priority: must be a valid integer, with no quotes",
        ),
    ],
)
def test_a_slip_is_named(tmp_path, name, text, said):
    (path := tmp_path / f"{name}.toml").write_text(text)
    with pytest.raises(Refusal) as refused:
        check(tmp_path, [path])
    assert said in str(refused.value)


def test_a_sign_in_quotes_is_no_comment():
    (draft,) = read_goals([TomlFile("goals.toml", """[a]\nmaintain = 'lamp.color in ["#ff0000", ""]'""")])
    assert draft.source == {"maintain": "lamp.color in ['#ff0000', '']"}


@pytest.mark.virtual
@pytest.mark.parametrize("name", ["house", "weather", "hall"])
async def test_a_name_that_is_taken_is_not_passed_over_in_silence(home, name):
    Lamp(home.house.room("hall"), "lamp")
    Lamp(home.house.rooms["hall"], "spot")
    await home.start(settings=f'[devices.lamp]\nname = "{name}"\n[devices.spot]\nname = "reading_lamp"')
    assert (await home.ask("status"))["problems"] == [
        f"engine.toml gives a device the name {name}, which is taken, so the device keeps its own."
    ]
    assert {"lamp", "reading_lamp"} <= {each["name"] for each in (await home.ask("devices.list"))["devices"]}
