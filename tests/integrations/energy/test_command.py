from pathlib import Path

from click.testing import CliRunner

from hub.cli import engine, plans
from tests.support.daemon import NO_BROKER, Daemon

EXAMPLES = Path(__file__).parents[3] / "config" / "energy"


def test_the_real_hub_shows_the_plan_and_its_cost(tmp_path):
    settings = f'{NO_BROKER}[simulator]\nstory = "none"\n[energy]\nschedule = [{{ from = "00:00", price = 0.25 }}]'
    with Daemon(tmp_path, settings) as hub:
        hub.start()
        hub.activate((EXAMPLES / "surplus.toml").read_text())
        assert hub.engine("plan") == "No goal plans ahead.\n"
        hub.activate((EXAMPLES / "car.toml").read_text())
        [plan] = hub.json("plan")["plans"]
        assert plan["goal"] == "car" and abs(plan["cost"] - plan["kwh"] * 0.25) < 0.01 and plan["kwh"] > 0


def test_the_table_joins_the_periods_of_a_run(monkeypatch):
    def period(start, end, label, price):
        start, end = (f"2026-03-03T{hour:02}:00:00+01:00" for hour in (start, end))
        return {"start": start, "end": end, "label": label, "watts": 2000, "kwh": 2, "price": price}

    periods = [period(1, 2, "car", 0.1), period(2, 3, "car", 0.2), period(5, 6, "car", None), period(0, 1, "", 0.3)]
    plan = {"goal": "night", "remark": "car waits", "periods": periods, "kwh": 6, "cost": None, "held_back": None}
    monkeypatch.setattr(plans, "ask", lambda *_, **__: {"plans": [plan]})
    assert CliRunner().invoke(engine, ["plan"]).output.splitlines() == [
        "night: car waits",
        "From              To     What    kWh   Price    Cost",
        "2026-03-03 01:00  03:00  car     4.00  0.1500   0.60",
        "2026-03-03 05:00  06:00  car     2.00  unknown  unknown",
        "                         in all  6.00           unknown",
    ]
