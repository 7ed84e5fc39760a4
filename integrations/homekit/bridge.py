"""Keeping the bridge's accessories in step with the house."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from engine_sdk import AVAILABLE, Clock
from engine_sdk.house import House, HouseChange, HousePart
from integrations.homekit import accessory, catalog
from integrations.homekit.catalog import AccessoryEntry, Catalog, LeftOut, LeftOutReason, ServiceEntry, service_id
from integrations.homekit.driver import Driver
from integrations.homekit.endpoint import ServiceEndpoint
from integrations.homekit.services import room_sensors, services_of
from integrations.homekit.services.base import Service
from integrations.homekit.services.remotes import is_remote

QUIET_SECONDS = 1.0
"""Parts arrive one by one. The accessories are revised once none has for this long."""
REVISED_WITHIN = 15.0
REVIEW_EVERY = 3600.0
FORGET_AFTER = 30 * 86_400.0


class HomeKitBridge:
    """Keeps the bridge's accessories in step with the shared parts of the house."""

    def __init__(self, driver: Driver, house: House, clock: Clock, file: Path, note: Callable[[str], None]) -> None:
        self.driver = driver
        self.catalog: Catalog = {}
        self._house = house
        self._clock = clock
        self._file = file
        self._note = note
        self._parts: dict[str, list[HousePart]] = {}
        self._in_room: dict[str, list[HousePart]] = {}
        self._services: dict[str, list[Service]] = {}
        """All three are by the id of the device, the scene or the house flag, as the catalog is."""
        self._endpoints: dict[str, dict[str, ServiceEndpoint]] = {}
        """By that id too, and then by the id of the service."""
        self._readers: dict[str, list[ServiceEndpoint]] = {}
        """By the id of a part that they read."""
        self._over_the_limit: list[LeftOut] = []
        self._unavailable: set[str] = set()
        self._outdated = asyncio.Event()
        self._revising = asyncio.Lock()

    async def open(self) -> None:
        self._show(await asyncio.to_thread(catalog.load, self._file))
        self._look_at_parts()
        if not self.catalog:
            await self.revise()
        self.driver.note_accessories()

    async def run(self) -> None:
        unsubscribe = self._house.subscribe(self._changed)
        try:
            self._look_at_parts()
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._keep_revising())
                tasks.create_task(self._keep_reviewing())
        finally:
            unsubscribe()
            for endpoints in self._endpoints.values():
                for endpoint in endpoints.values():
                    endpoint.close()

    def is_missing(self, service: ServiceEntry) -> bool:
        return not self._house.has(service.part_id)

    def left_out(self) -> list[LeftOut]:
        shown = {id for services in self._services.values() for service in services for id in service.sources}
        unsupported = [
            LeftOut(part.label, LeftOutReason.UNSUPPORTED)
            for key, parts in self._parts.items()
            for part in parts
            if part.main and part.kind != "context" and part.id not in shown
            if not (is_remote(part) and self._services[key])
        ]
        withheld = [LeftOut(label, LeftOutReason.WITHHELD) for label in self._house.withheld().values()]
        return [*self._over_the_limit, *sorted(withheld), *sorted(unsupported)]

    async def revise(self, forget: Callable[[ServiceEntry], bool] = lambda service: False) -> None:
        """`forget` says of a service whose part is missing whether it goes."""
        async with self._revising:
            old = self.catalog
            present = [part.id for parts in self._parts.values() for part in parts]
            # What is unavailable may describe itself only in part.
            self._unavailable = {id for id in present if not self._house.read(id, AVAILABLE)}
            # Scenes and flags are there from the start, so one that is missing has been removed.
            missing = {
                service.part_id
                for entry in old.values()
                for service in entry.services
                if entry.is_device and self.is_missing(service) and not forget(service)
            }
            new, over_the_limit = catalog.revised(old, self._services, (missing | self._unavailable).__contains__)
            if over_the_limit and not self._over_the_limit:
                self._note(f"Apple Home has no room for {len(over_the_limit)} more; engine homekit lists them")
            self._over_the_limit = over_the_limit
            await self._adopt(new)

    async def _adopt(self, new: Catalog) -> None:
        if new != self.catalog:
            await asyncio.to_thread(catalog.save, self._file, new)
            self._show(new)
            self.driver.note_accessories()

    async def _keep_revising(self) -> None:
        self._outdated.set()
        while await self._outdated.wait():
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(REVISED_WITHIN):
                    while self._outdated.is_set():
                        self._outdated.clear()
                        await asyncio.sleep(QUIET_SECONDS)
            await self.revise()

    async def _keep_reviewing(self) -> None:
        """The first review comes long after a start, when every device that is still there has been found."""
        while True:
            await asyncio.sleep(REVIEW_EVERY)
            if self._clock.trusted():
                await self._review(self._clock.wall())

    async def _review(self, now: float) -> None:
        def dated(service: ServiceEntry) -> ServiceEntry:
            return replace(service, missing_since=(service.missing_since or now) if self.is_missing(service) else None)

        if any(map(self.is_missing, catalog.all_services(self.catalog))):
            async with self._revising:
                await self._adopt(catalog.with_services(self.catalog, dated))
            await self.revise(forget=lambda service: now - (service.missing_since or now) >= FORGET_AFTER)

    def _changed(self, change: HouseChange) -> None:
        if change.parts_changed:
            self._look_at_parts()
            self._outdated.set()
        now = self._clock.now()
        touched: dict[ServiceEndpoint, None] = {}
        for reading in change.readings:
            if reading.property == AVAILABLE and reading.value and reading.part_id in self._unavailable:
                self._outdated.set()
            for endpoint in self._readers.get(reading.part_id, ()):
                endpoint.hear(reading, now)
                touched[endpoint] = None
        for endpoint in touched:
            endpoint.refresh()

    def _look_at_parts(self) -> None:
        """A device that the catalog knows works again at once, before any revision."""
        parts: dict[str, list[HousePart]] = {}
        by_room: dict[str, list[HousePart]] = {}
        for part in self._house.parts():
            parts.setdefault(part.device_id or part.id, []).append(part)
            by_room.setdefault(part.room or "", []).append(part)
        in_room = {key: room_sensors(own, by_room) for key, own in parts.items()}
        self._services = {
            key: self._services[key]
            if own == self._parts.get(key) and in_room[key] == self._in_room[key]
            else services_of(own, in_room[key], self._house.read)
            for key, own in parts.items()
        }
        self._in_room = in_room
        self._parts = parts
        self._connect()

    def _show(self, new: Catalog) -> None:
        accessories = self.driver.bridge.accessories
        for key, entry in self.catalog.items():
            if new.get(key) != entry:
                del accessories[entry.aid]
                for endpoint in self._endpoints.pop(key).values():
                    endpoint.close()
        for key, entry in new.items():
            if key not in self._endpoints:
                self._add(key, entry)
        self.driver.bridge.accessories = {entry.aid: accessories[entry.aid] for entry in new.values()}
        self.catalog = new
        self._connect()

    def _add(self, key: str, entry: AccessoryEntry) -> None:
        built, services = accessory.build(self.driver, entry)
        self.driver.bridge.add_accessory(built)
        self._endpoints[key] = {
            id: ServiceEndpoint(self.driver, self._house, service) for id, service in services.items()
        }

    def _connect(self) -> None:
        """Give each endpoint the service that stands for its part now."""
        self._readers = {}
        for key, endpoints in self._endpoints.items():
            services = {service_id(service): service for service in self._services.get(key, ())}
            for id, endpoint in endpoints.items():
                if endpoint.service is not (service := services.get(id)):
                    endpoint.service = service
                    endpoint.refresh()
                for part_id in service.sources if service else ():
                    self._readers.setdefault(part_id, []).append(endpoint)
