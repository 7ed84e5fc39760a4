"""`[person.NAME]`: someone's trackers, and whether what those last said means that they are home."""

import ipaddress
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from pydantic import PlainValidator

from engine_sdk import Value
from hub.toml_file import Duration, StrictTable
from hub.words import fold

MAX_TRACKERS = 10
ADDRESS_AWAY_AFTER = 15 * 60.0  # a sleeping phone may leave the Wi-Fi for minutes
URL = "(url)"
"""Stands among a person's trackers for their secret URL."""
_MEANT_AS_ADDRESS = re.compile(r"[\d.]*\d\.\d[\d.]*|.*:.*")


def is_address(tracker: str) -> bool:
    return _MEANT_AS_ADDRESS.fullmatch(tracker) is not None


def _trackers(typed: object) -> tuple[str, ...]:
    names = [typed] if isinstance(typed, str) else typed
    if not (
        isinstance(names, list)
        and all(isinstance(tracker, str) and 0 < len(tracker.strip()) <= 200 for tracker in names)
    ):
        raise ValueError('must be a list of devices or addresses in quotes, as ["parent_phone", "192.168.1.23"]')
    if len(names) > MAX_TRACKERS:
        raise ValueError(f"takes at most {MAX_TRACKERS} trackers")
    trackers = tuple(dict.fromkeys(tracker.strip() for tracker in names))
    for address in filter(is_address, trackers):
        _check_address(address)
    return trackers


def _check_address(typed: str) -> None:
    try:
        address = ipaddress.IPv4Address(typed)
    except ValueError:
        raise ValueError(f"{typed!r} is no IPv4 address such as 192.168.1.23") from None
    if not address.is_private or address.is_link_local or address.is_reserved or address.packed[0] == 0:
        raise ValueError(f"{typed} is not an address of a home network")


class PersonText(StrictTable):
    """The keys of `[person.NAME]`."""

    trackers: Annotated[tuple[str, ...], PlainValidator(_trackers)] = ()
    away_after: Duration | None = None

    @property
    def addresses(self) -> list[str]:
        return [tracker for tracker in self.trackers if is_address(tracker)]

    def away_delay(self, tracker: str) -> float:
        """Return how long the person still counts as home after this tracker has lost them."""
        if self.away_after is not None:
            return self.away_after
        return ADDRESS_AWAY_AFTER if is_address(tracker) else 0


def says_home(value: Value) -> bool | None:
    """Return whether a tracker's value means home, or None if it is unknown.

    A tracker's state is `home`, or else `not_home` or the name of another place.
    """
    if not isinstance(value, str):
        return None if value is None else bool(value)
    word = fold(value)
    return None if word in ("", "none", "unknown", "unavailable") else word == "home"


@dataclass(frozen=True, slots=True)
class TrackerReport:
    """The last that one tracker said."""

    home: bool
    since: float | None
    """The instant at which it began to say so. None for an away that follows no home, which is no departure."""
    withdrawn: bool = False
    """The tracker has since said that it does not know, or has gone."""


def heard(before: TrackerReport | None, home: bool, at: float) -> TrackerReport:
    if before and before.home == home:
        return TrackerReport(home, before.since)
    return TrackerReport(home, at if home or before else None)


class Presence(NamedTuple):
    home: bool | None
    away_at: float = math.inf
    """When `away_after` will have run out."""


def presence(
    text: PersonText, reports: Mapping[str, TrackerReport], mute: Collection[str], now: float, settled: bool
) -> Presence:
    """Home while any tracker says so.

    `mute` are the trackers whose last report cannot be relied on now. Until the hub has `settled` after its start,
    such a one may simply be on its way.
    """
    # An address that stops answering may only be asleep, so that overrules nothing.
    departures = (report.since for name, report in reports.items() if not report.home and not is_address(name))
    departed = max((departure for departure in departures if departure is not None), default=-math.inf)
    # A phone that has left may be unable to call its URL, and a tracker that is gone cannot take back its word.
    weak = {URL, *(name for name in mute if settled)}
    overruled = {
        name
        for name, report in reports.items()
        if (name in weak or report.withdrawn) and (report.since or 0) < departed
    }
    at_home = {name for name, report in reports.items() if report.home and name not in overruled}
    if at_home:
        return Presence(True if at_home.difference(mute) else None)
    away = {name: report for name, report in reports.items() if not report.home}
    if not away.keys() - set(mute):
        return Presence(None)
    away_at = max(
        (report.since + text.away_delay(name) for name, report in away.items() if report.since is not None), default=now
    )
    return Presence(True, away_at) if now < away_at else Presence(False)
