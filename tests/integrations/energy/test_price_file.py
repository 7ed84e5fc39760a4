"""The layouts are those of SMARD, ENTSO-E, Nord Pool, Energi Data Service and Octopus. The prices are made up."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine_sdk import ContractError
from integrations.energy.price_file import read_rates
from tests.support.home import ZONE


def read(text, **options):
    """Each rate's start in UTC, its minutes and its price."""
    rates = read_rates(text if isinstance(text, bytes) else text.encode(), ZONE, options)
    return [
        (f"{datetime.fromtimestamp(start, UTC):%m-%d %H:%M}", (end - start) / 60, price) for start, end, price in rates
    ]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (
            "\ufeffDatum von;Datum bis;Deutschland/Luxemburg [€/MWh] Originalauflösungen;Belgien [€/MWh]\r\n"
            "13.01.2026 00:00;13.01.2026 01:00;1.085,12;-\r\n13.01.2026 01:00;13.01.2026 02:00;-3,5;1\r\n",
            {"column": "deutschland"},
        ),
        ("Datum;Anfang;Ende;Preis [€/MWh]\n13.01.2026;00:00;01:00;1085,12\n13.01.2026;01:00;02:00;-3,50\n", {}),
        (
            '"MTU (CET/CEST)","Day-ahead Price [EUR/MWh]","Currency","BZN|NL"\n'
            '"13.01.2026 00:00 - 13.01.2026 01:00","1085.12","EUR"\n'
            '"13.01.2026 01:00 - 13.01.2026 02:00","-3.50","EUR"\n"13.01.2026 02:00 - 13.01.2026 03:00","-",""\n',
            {},
        ),
        (
            "Delivery Start (CET);Delivery End (CET);SE3 Price (EUR)\n"
            "13.01.2026 00:00:00;13.01.2026 01:00:00;1085.12\n13.01.2026 01:00:00;13.01.2026 02:00:00;-3.5\n",
            {"unit": "MWh"},
        ),
        (
            "HourUTC;HourDK;PriceArea;SpotPriceDKK;SpotPriceEUR\n"
            "2026-01-13 00:00;2026-01-13 01:00;DK1;1,0;-3,500000\n2026-01-12 23:00;2026-01-13 00:00;DK1;2,0;1085,12\n",
            {"unit": "EUR/MWh", "column": "SpotPriceEUR"},
        ),
        (
            "Start date;End date;Germany/Luxembourg [€/MWh] Original resolutions;DE/AT/LU [€/MWh]\n"
            "Jan 13, 2026 12:00\u202fAM;Jan 13, 2026 1:00 AM;1,085.12;-\n"
            "Jan 13, 2026 1:00 AM;Jan 13, 2026 2:00 AM;-3.50;-",
            {},
        ),
        ("Date;Time of day;Poland[€/MWh]\nJan 13, 2026;12:00 AM;1,085.12\nJan 13, 2026;1:00 AM;-3.50", {}),
        ("Zeit;€/MWh\n13. Jänner 2026, 00:00;1085,12\n13-JAN-26 01:00;-3,5", {}),
        ("MTU (WET/WEST),Price [EUR/MWh]\n12.01.2026 23:00,1085.12 EUR\n13.01.2026 00:00,-3.50 EUR", {}),
        ("Time UTC,Price\n,EUR/MWh\n2026-01-12 22:00,\n2026-01-12 23:00,1085.12\n2026-01-13 00:00,-3.5", {}),
        ("Period from,Price (p/kWh)\n2026-01-12T23:00:00Z,108.512\n2026-01-13T00:00:00Z,-0.35\n", {}),
        ("2026-01-12T18:00:00-05:00,1.08512\n2026-01-13T01:00+01:00,-0.0035", {"unit": "kWh"}),
        (
            "Dag 13-01-2026\n\nDatum;Uur;ct/kWh;\n13-1-26;00-01;108,512;\n;;;\n13-1-26;01-02;\u22120,35;\nGem.;;54;",
            {},
        ),
        ('Time,€/kWh\n1/13/2026 12:00 AM,"€ 1,08512"\n1/13/2026 1:00 AM,"-€ 0,0035"\n', {}),
        ("Dato\tTid\tøre/kWh\n13.01.2026\t00:00-01:00\t108,512\n13.01.2026\t01:00-02:00\t-0,35".encode("cp1252"), {}),
    ],
)
def test_every_layout_gives_the_same_prices(text, options):
    assert read(text, **options) == [("01-12 23:00", 60, 1.08512), ("01-13 00:00", 60, -0.0035)]


@pytest.mark.parametrize("newest_first", [False, True])
def test_the_hour_that_comes_twice(newest_first):
    times = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    rows = [f"25.10.2026 {time};{number}" for number, time in enumerate(times)]
    rates = read("\n".join(["Zeit;EUR/kWh", *(rows[::-1] if newest_first else rows)]))
    starts = ["10-24 23:30", "10-25 00:00", "10-25 00:30", "10-25 01:00", "10-25 01:30", "10-25 02:00"]
    assert rates == [(start, 30, number) for number, start in enumerate(starts)]


def test_marked_quarter_hours_across_both_changes():
    text = """MTU (CET/CEST),Price (EUR/kWh)
        29/03/2026 01:45:00 (CET) - 29/03/2026 03:00:00 (CEST),1
        29/03/2026 03:00:00 - 29/03/2026 03:15:00,2
        25/10/2026 02:45:00 (CEST) - 25/10/2026 02:00:00 (CET),3
        25/10/2026 02:00:00 (CET) - 25/10/2026 02:15:00 (CET),4"""
    starts = ["03-29 00:45", "03-29 01:00", "10-25 00:45", "10-25 01:00"]
    assert read(text) == [(start, 15, number) for number, start in enumerate(starts, 1)]


@pytest.mark.parametrize(("quote", "delimiter"), [('"', ","), ("", ","), ("", ";")])
def test_one_day_from_entso_e_gives_the_main_day_ahead_auction(quote, delimiter):
    rows = [["MTU (CET/CEST)", "Area", "Sequence", "Day-ahead Price (EUR/MWh)", "Intraday Price (EUR/MWh)"]]
    for start, end, price in ("00", "15", "n/e"), ("15", "30", "80.00"), ("30", "45", "-1.50"):
        span = f"05/01/2026 00:{start}:00 - 05/01/2026 00:{end}:00"
        rows.append([span, "BZN|DE-LU", "Sequence Sequence 2", "999.00", ""])
        rows.append([span, "BZN|DE-LU", "Sequence Sequence 1", price, "7.00"])
    text = "\n".join(delimiter.join(f"{quote}{cell}{quote}" for cell in row) for row in rows)
    assert read(text) == [("01-04 23:15", 15, 0.08), ("01-04 23:30", 15, -0.0015)]


def test_the_hour_that_comes_twice_in_smards_english():
    hours = [(1, 2), (2, 2), (2, 3), (3, 4)]
    rows = [f"Oct 25, 2026 {start}:00 AM;Oct 25, 2026 {end}:00 AM;{n}.00" for n, (start, end) in enumerate(hours)]
    starts = ["10-24 23:00", "10-25 00:00", "10-25 01:00", "10-25 02:00"]
    rates = read("\n".join(["Start date;End date;Austria [€/MWh]", *rows]))
    assert rates == [(start, 60, number / 1000) for number, start in enumerate(starts)]


def test_an_empty_row_for_the_skipped_hour():
    text = "t,kWh\n2026-03-29 01:00,1\n2026-03-29 02:00,\n2026-03-29 03:00,2"
    assert read(text) == [("03-29 00:00", 60, 1), ("03-29 01:00", 60, 2)]


def test_hours_then_quarters_and_a_hole():
    times = ["10:00", "11:00", "12:00", "12:15", "12:30", "12:45", "15:00", "15:15"]
    rates = read("t,kWh\n" + "\n".join(f"2026-01-13 {time},1" for time in times))
    assert [minutes for _, minutes, _ in rates] == [60, 60, 15, 15, 15, 15, 15, 15]


def test_days_in_a_row_settle_which_comes_first():
    assert read("t,kWh\n02/01/2026 23:00,1\n02/02/2026 00:00,2")[0][0] == "02-01 22:00"
    assert read("t,kWh\n02/01/2026 23:00,1\n03/01/2026 00:00,2")[0][0] == "01-02 22:00"


@pytest.mark.parametrize(
    ("text", "message", "cure"),
    [
        ("t,price\n2026-01-13 00:00,0.2", "'price' names no unit", {"unit": "kWh"}),
        ("t,kWh\n01/02/2026 00:00,0.2", "line 2: 01/02/2026 may have the day or the month", {"date_order": "dmy"}),
        ("t;MWh\n2026-01-13 00:00;1.234", "line 2: 1.234 may have decimals or thousands", {"decimal": "."}),
        ("t;A/MWh;B/MWh\n2026-01-13 00:00;1;2", "set column to one of 'A/MWh', 'B/MWh'", {"column": "b/mwh"}),
        ("t;kWh\n2026-03-29 02:00;1", "line 2: the clocks of Europe/Amsterdam skip", {"timezone": "UTC"}),
        ("t;land;kWh\n2026-01-13 00:00;DK1;1\n2026-01-13 00:00;DK2;2", "lines 2 and 3 give two prices", None),
        ("t;Area;kWh\n2026-01-13 00:00;BZN|DK1;1\n2026-01-13 00:00;BZN|DK2;2", "one of 'DK1', 'DK2'", {"area": "dk2"}),
        ("t;kWh\nFeb 30, 2026 1:00 AM;1", "line 2: 2026-02-30 is no date", None),
        ("t,kWh\n2026-01-13 00:00,0,25", "line 2 has more cells", None),
        ("t;kWh\n2026-01-13 00:00;0,25\n2026-01-13 01:00;0.25", "line 3: '0.25' is not a price such as 12,34", None),
        ("t;kWh\n2026-01-13 00:00;0,25\n2026-01-13 01:00;soon", "line 3: 'soon' is not a price", None),
        ("t;kWh\n2026-01-13 00:00;1\n2026-13-45 01:00;1", "line 3: 2026-13-45 is no date", None),
        ("t;kWh\n2026-01-13 00:00;1\n2026-01-13 25:00;1", "line 3: '25:00' is no time of day", None),
        ("date;hour;kWh\n2026-01-13;1;0,25", "line 2: '2026-01-13' is no date and time", None),
        ("t;kWh\n2026-01-13 00:00;1".encode("utf-16"), "save it as CSV, in UTF-8", None),
        ("", "no row has a date", None),
        pytest.param("t;kWh\n" + "2026-01-13 00:00;1\n" * 10_001, "more than 10000 rows", None, id="rows"),
        pytest.param("x" * (2**20 + 1), "larger than 1 MiB", None, id="bytes"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cure(text, message, cure):
    with pytest.raises(ContractError, match=message):
        read(text)
    if cure:
        assert len(read(text, **cure)) == 1


PIECES = ["2026-10-25", "29.03.26", "1/2/2026", " ", "T", "02:00", "24:00", "+19:00", "Z", "00-01", "1,5", "1.234", "-"]
CELLS = st.lists(st.sampled_from([*PIECES, ".", "1e99", '"', "UTC+15", "kWh", "to", "#"]), max_size=3).map("".join)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(st.lists(CELLS, max_size=4).map(";".join), max_size=5).map("\n".join))
def test_any_table_gives_ordered_rates_or_a_message(text):
    try:
        rates = read_rates(text.encode(), ZONE, {"unit": "kWh"})
    except ContractError:
        return
    edges = [edge for rate in rates for edge in rate[:2]]
    assert edges == sorted(edges)
