"""Reads prices from a CSV file as suppliers and markets export it. What is ambiguous is refused, with the cure."""

import csv
import io
import itertools
import re
import statistics
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from engine_sdk import ContractError
from integrations.energy import price_times
from integrations.energy.tariff import HOUR, Rate, scale_of

MAX_BYTES = 2**20
MAX_ROWS = 10_000
MAX_COLUMNS = 100

_NO_PRICE = frozenset({"", "-", "--", "\u2013", "n/a", "#n/a", "n/e", "na", "nan", "null", "none"})
_NUMBER = re.compile(r"[€$£]?([-+]?)[€$£]?(\d[\d.,]{0,24}|[.,]\d{1,20})(e[-+]?\d\d?)?(?:[€$£]|eur|gbp)?")
_GROUPED = r"[1-9]\d{{0,2}}([{0}]\d{{3}})+"
_PRICE_WORDS = re.compile(r"pri[cjsx]|preis|prezz|pre[cç]i?o|tari[fe]|hinta|cena|rate|[km]wh")
_END_WORDS = re.compile(r"(?<![a-z])(ende?|to|until|bis|tot|til+|eind|fin|slut+)(?![a-z])")
_AREA_HEADING = re.compile(r"(price|bidding|market|map)?[ _]?(area|zone|code)", re.IGNORECASE)
# Quoted text, and the bar in an area of ENTSO-E's such as BZN|CH.
_NO_DELIMITER = re.compile(r'"[^"]*"|\b(BZN|CTA|CTY|MBA)\|')


class PriceRow(NamedTuple):
    line: int
    cells: Sequence[str]


def read_rates(data: bytes, zone: ZoneInfo, settings: Mapping[str, Any]) -> list[Rate]:
    """Per kWh, in order. The settings may say what the file does not: see `[energy]`."""
    if len(data) > MAX_BYTES:
        raise ContractError("it is larger than 1 MiB; export fewer days")
    headings, rows = _table(unicodedata.normalize("NFKC", data.decode("utf-8-sig", errors="replace")))
    rows = _of_main_auction(headings, _of_one_area(headings, rows, settings.get("area")))
    timed = _time_columns(headings, rows)
    column = _price_column(headings, rows, settings.get("column"))
    scale = scale_of(settings.get("unit", headings[column]))
    if scale is None:
        raise ContractError(f'{headings[column]!r} names no unit; set unit = "kWh", "ct/kWh" or "MWh"')
    mark = settings.get("decimal") or _decimal_mark(rows, column, per_mwh=scale < 0.01)
    prices = [_price(row, column, mark) for row in rows]
    stamps = [price_times.stamp_of(row.line, [row.cells[column] for column in timed]) for row in rows]
    from_entso_e = headings[timed[0]].upper().startswith("MTU")  # which always puts the day first
    clocks = price_times.clock_times(stamps, settings.get("date_order", "dmy" if from_entso_e else None))
    if clocks[0] > clocks[-1]:
        prices = prices[::-1]
        stamps = stamps[::-1]
        clocks = clocks[::-1]
    zone = ZoneInfo(settings["timezone"]) if "timezone" in settings else price_times.zone_in(headings[timed[0]]) or zone
    starts = _starts(stamps, price_times.moments(stamps, clocks, zone), prices, zone)
    if rates := [Rate(start, end, round(price * scale, 8)) for start, end, price in _spans(starts)]:
        return rates
    raise ContractError(f"the column {headings[column]!r} holds no price")


def _table(text: str) -> tuple[list[str], list[PriceRow]]:
    """The headings, and the rows that have a date. Titles, empty rows and totals are passed over."""
    lines = io.StringIO(text, newline=None).readlines()
    reader = csv.reader(lines, delimiter=_delimiter(lines), skipinitialspace=True)
    try:
        rows = [
            PriceRow(reader.line_num, [price_times.without_month_names(cell.strip()) for cell in cells])
            for cells in reader
            if "".join(cells).strip()
        ]
    except csv.Error as error:
        raise ContractError(f"line {reader.line_num}: {error}") from None
    first = next((index for index, row in enumerate(rows) if _is_dated(row) and any(map(_number, row.cells))), None)
    if first is None:
        raise ContractError("no row has a date such as 2026-03-29 and a price; save it as CSV, in UTF-8")
    while first > 1 and _is_dated(rows[first - 1]):  # the first prices are missing
        first -= 1
    width = len(rows[max(first - 1, 0)].cells)
    if len(rows) > MAX_ROWS or width > MAX_COLUMNS:
        raise ContractError(f"it has more than {MAX_ROWS} rows or {MAX_COLUMNS} columns; export less")
    body = [row for row in rows[first:] if _is_dated(row) or row.cells[0][:1].isdigit() or _is_timed(row)]
    if wide := next((row for row in body if any(row.cells[width:])), None):
        raise ContractError(f"line {wide.line} has more cells than there are headings; quote a price with a comma")
    return _headings(rows[:first], width), [PriceRow(row.line, [*row.cells, *[""] * width][:width]) for row in body]


def _headings(above: Sequence[PriceRow], width: int) -> list[str]:
    """The row above the prices; and the one above that too, if the first only gives units."""
    both = len(above) > 1 and not above[-1].cells[0] and len(above[-2].cells) == width
    names = (" ".join(row.cells[index] for row in above[-1 - both :]).strip() for index in range(width))
    return [name or f"column {number}" for number, name in enumerate(names, 1)]


def _delimiter(lines: Sequence[str]) -> str:
    """The one that most lines have. A decimal comma is no delimiter, so the comma comes last."""
    bare = [_NO_DELIMITER.sub("", line) for line in lines if not line.isspace()]
    return next((delimiter for delimiter in "\t;|" if 2 * sum(delimiter in line for line in bare) > len(bare)), ",")


def _of_one_area(headings: Sequence[str], rows: list[PriceRow], wanted: str | None) -> list[PriceRow]:
    """Where each row names its price area. ENTSO-E's BZN|NO1 may be asked for as NO1."""
    column = next((index for index, heading in enumerate(headings) if _AREA_HEADING.fullmatch(heading)), None)
    if column is None:
        return rows
    areas = [_area_name(row.cells[column]) for row in rows]
    choices = [area for area in dict.fromkeys(areas) if area]
    if not choices or (wanted is None and len(choices) == 1):
        return rows
    if wanted is None or _area_name(wanted) not in choices:
        cause = "it holds several price areas" if wanted is None else f"it holds no prices for {wanted!r}"
        raise ContractError(f"{cause}; set area to one of {', '.join(repr(choice[:60]) for choice in choices[:20])}")
    chosen = _area_name(wanted)
    return [row for row, area in zip(rows, areas, strict=True) if area == chosen]


def _area_name(text: str) -> str:
    return text.rpartition("|")[2].strip().upper()


def _of_main_auction(headings: Sequence[str], rows: list[PriceRow]) -> list[PriceRow]:
    """Keep the rows of the main auction.

    For Germany and Austria, ENTSO-E lists two. Sequence 1 is the European one, which tariffs follow.
    """
    column = next((index for index, heading in enumerate(headings) if heading.casefold() == "sequence"), None)
    if column is None or not any(re.fullmatch(r"\D*1", row.cells[column]) for row in rows):
        return rows
    return [row for row in rows if not re.fullmatch(r"\D*[2-9]", row.cells[column])]


def _is_dated(row: PriceRow) -> bool:
    return not row.cells[0].startswith("#") and any(map(price_times.has_date, row.cells))


def _is_timed(row: PriceRow) -> bool:
    return any(map(price_times.tells_time, row.cells)) and any(map(_number, row.cells))


def _time_columns(headings: Sequence[str], rows: Sequence[PriceRow]) -> list[int]:
    """Return the columns of the date and the start, and then of the end if a heading calls it that."""
    timed = [index for index, cell in enumerate(rows[0].cells) if price_times.tells_time(cell)]
    ends = [index for index in timed if _END_WORDS.search(headings[index].casefold())]
    starts = [index for index in timed if index not in ends]
    if not starts:
        raise ContractError(f"{headings[timed[0]]!r} tells when a price ends, and no column when it starts")
    cells = rows[0].cells
    dated = next((index for index in starts if price_times.has_date(cells[index])), starts[0])
    clocked = [index for index in starts if not price_times.has_date(cells[index])]
    return [dated, *([] if ":" in cells[dated] else clocked[:1]), *ends[:1]]


def _price_column(headings: Sequence[str], rows: Sequence[PriceRow], wanted: str | None) -> int:
    numeric = [index for index in range(len(headings)) if any(_number(row.cells[index]) for row in rows)]
    plain = [" ".join(heading.casefold().split()) for heading in headings]
    if wanted:
        name = " ".join(unicodedata.normalize("NFKC", wanted).casefold().split())
        found = [index for index in numeric if plain[index] == name] or [i for i in numeric if name in plain[i]]
    else:
        found = [index for index in numeric if _PRICE_WORDS.search(plain[index])] or numeric
        found = [index for index in found if not plain[index].startswith("intraday")] or found
    if len(found) != 1:
        choices = ", ".join(repr(headings[index][:60]) for index in (found or numeric)[:20])
        cause = "several columns may hold the price" if found else f"no column of prices is called {wanted!r}"
        raise ContractError(f"{cause}; set column to one of {choices}")
    return found[0]


def _number(cell: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(re.sub(r"[\s'\u2019]", "", cell.lower().replace("\u2212", "-")))


def _decimal_mark(rows: Sequence[PriceRow], column: int, per_mwh: bool) -> str:
    """The one that the first telling price has. Per MWh, 1.234 may be a thousand and more, and tells nothing."""
    doubtful = None
    for row in rows:
        if (number := _number(row.cells[column])) and (marks := re.findall("[.,]", number[2])):
            if not (per_mwh and re.fullmatch(_GROUPED.format(marks[-1]), number[2])):
                return str(marks[-1])
            doubtful = doubtful or row
    if doubtful:
        value = doubtful.cells[column]
        raise ContractError(f'line {doubtful.line}: {value} may have decimals or thousands; set decimal = "." or ","')
    return "."


def _price(row: PriceRow, column: int, mark: str) -> float | None:
    cell = row.cells[column]
    grouping = "," if mark == "." else "."
    if cell.lower() in _NO_PRICE:
        return None
    number = _number(cell)
    if number is None or not re.fullmatch(rf"(\d*|{_GROUPED.format(grouping)})([{mark}]\d*)?", number[2]):
        raise ContractError(f"line {row.line}: {cell[:40]!r} is not a price such as 12{mark}34")
    return float(number[1] + number[2].replace(grouping, "").replace(mark, ".") + (number[3] or ""))


_Starts = dict[float, tuple[price_times.Stamp, float | None]]


def _starts(
    stamps: Sequence[price_times.Stamp], moments: Sequence[float | None], prices: Sequence[float | None], zone: ZoneInfo
) -> _Starts:
    starts: _Starts = {}
    for stamp, moment, price in zip(stamps, moments, prices, strict=True):
        if moment is None and price is not None:
            raise ContractError(f"line {stamp.line}: the clocks of {zone} skip that time; set timezone to the file's")
        if moment is not None and starts.setdefault(moment, (stamp, price))[1] != price:
            one, other = sorted((starts[moment][0].line, stamp.line))
            raise ContractError(f"lines {one} and {other} give two prices for one time; export a single price area")
    return starts


def _spans(starts: _Starts) -> Iterator[Rate]:
    """A price lasts until its own end or the next row, and never across a hole in the file."""
    order = sorted(starts)
    gaps = [later - start for start, later in itertools.pairwise(order)]
    usual = statistics.median_low(gaps or [HOUR])
    for index, start in enumerate(order):
        stamp, price = starts[start]
        gap = gaps[index] if index < len(gaps) else float("inf")
        # Markets went from hours to quarter hours, so one file may hold both.
        steady = gap <= usual or gaps[max(index - 1, 0) : index + 2].count(gap) > 1
        if price is not None:
            yield Rate(start, start + min(gap, stamp.lasts or (gap if steady else usual)), price)
