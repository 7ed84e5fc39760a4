"""Keeps the tariff up to date with the price file, and shows the present price as `tariff.price`."""

import asyncio
import contextlib
import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from engine_sdk import (
    ContractError,
    EntityV1,
    EvidenceGrade,
    Mirror,
    ObservationV1,
    PluginContext,
    PropertySpec,
    ValueKind,
)
from integrations.energy.price_file import MAX_BYTES, read_rates
from integrations.energy.tariff import DAY, LOOK_BACK_DAYS, Rate, Tariff, weekly

ENTITY = "tariff"
LOOK_EVERY = 60
JUST_AFTER = 0.002  # seconds, so that a timer never fires before the minute it waits for
_PROPERTIES = {
    "price": PropertySpec(ValueKind.NUMBER, "/kWh"),
    "edition": PropertySpec(ValueKind.NUMBER),  # it counts the files read, and so wakes the goals that plan
}


def check_tariff(settings: Mapping[str, Any]) -> None:
    try:
        ZoneInfo(settings.get("timezone", "UTC"))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ContractError(f'{settings["timezone"]!r} is no time zone, as "Europe/Oslo" is') from None
    weekly(settings.get("schedule", ()))


class TariffProvider(Mirror):
    """Reads the price file whenever it changes, and reports the present price."""

    _context: PluginContext

    def __init__(self, plugin_id: str) -> None:
        super().__init__("energy.provider", plugin_id, "energy")
        self.tariff = Tariff(ZoneInfo("UTC"))
        self._edition = 0
        self._file_seen: tuple[int, int] | None = None
        self._fault: str | None = None
        self._timer: asyncio.TimerHandle | None = None
        self.put(EntityV1(ENTITY, self.target_id, "tariff", ENTITY, _PROPERTIES, silent_after=0))

    def open(self, context: PluginContext) -> None:
        self._context = context
        settings = context.settings
        check_tariff(settings)
        self.tariff = Tariff(
            ZoneInfo(context.place.timezone),
            self._recall() if "file" in settings else (),
            weekly(settings.get("schedule", ())),
            **{key: settings[key] for key in ("surcharge", "vat", "export_price") if key in settings},
        )
        self.look()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def look(self) -> None:
        self.close()
        context = self._context
        clock = self._context.clock
        if "file" in context.settings or self.tariff.schedule:
            wait = LOOK_EVERY - clock.wall() % LOOK_EVERY + JUST_AFTER
            self._timer = asyncio.get_running_loop().call_later(wait, self.look)
        if name := context.settings.get("file"):
            self._read(context.hub_dir / name)
        price = self.tariff.price(clock.wall()) if clock.trusted() else None
        if name:
            lacking = "it has no price for the present" if price is None and clock.trusted() else None
            context.report_health(f"{name}: {problem}" if (problem := self._fault or lacking) else None)
        for key, value in {"price": price, "edition": self._edition}.items():
            if (last := self.latest(ENTITY, key)) is None or last.value != value:
                grade = EvidenceGrade.UNKNOWN if value is None else EvidenceGrade.OBSERVED
                self.report(ObservationV1(ENTITY, key, value, clock.now(), grade))

    def _read(self, path: Path) -> None:
        """A file that cannot be read leaves the prices as they were."""
        try:
            status = path.stat()
            if (status.st_mtime_ns, status.st_size) == self._file_seen:
                return
            self._file_seen = status.st_mtime_ns, status.st_size
            if not path.is_file():
                raise ContractError("it is not a file")
            with path.open("rb") as file:
                fresh = read_rates(file.read(MAX_BYTES + 1), self.tariff.zone, self._context.settings)
            self._fault = None
            self._adopt(fresh)
        except OSError as error:
            self._fault = error.strerror
            self._file_seen = None
        except ContractError as error:
            self._fault = str(error)

    def _adopt(self, fresh: list[Rate]) -> None:
        """Tomorrow's export takes the place of today's while today is not over, so earlier prices are kept."""
        begins = fresh[0].start
        earlier = [rate for rate in self.tariff.rates if begins - LOOK_BACK_DAYS * DAY <= rate.start < begins]
        if (rates := earlier + fresh) != self.tariff.rates:
            self.tariff = dataclasses.replace(self.tariff, rates=rates)
            self._edition += 1
            self._kept.parent.mkdir(parents=True, exist_ok=True)
            (draft := self._kept.with_suffix(".new")).write_text(json.dumps(rates))
            draft.replace(self._kept)

    def _recall(self) -> list[Rate]:
        with contextlib.suppress(OSError, ValueError, TypeError):
            return [Rate(*map(float, row)) for row in json.loads(self._kept.read_text())]
        return []

    @property
    def _kept(self) -> Path:
        return self._context.data_dir / "prices.json"
