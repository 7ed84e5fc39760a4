"""The warehouse as a plugin: a counter that observes it, and a carrier that takes its transfers."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from engine_sdk import (
    ActionRequestV1,
    AuthorizationV1,
    Clock,
    ContractError,
    EntityV1,
    ExecutionReceiptV2,
    ExecutionStateV2,
    ObservationV1,
    Plugin,
    PluginContext,
    PropertySpec,
    TargetObservationV2,
    ValueKind,
    load_static_manifest,
)
from integrations.warehouse.floor import INCOMING, RESERVE, Ending, FloorFault, Transfer
from integrations.warehouse.loads import FAMILY, PLUGIN, WarehouseController, WarehouseOracle
from integrations.warehouse.reserve import ReserveMaintainer, ReserveTemplate
from integrations.warehouse.site import WarehouseSite

TARGET = "engine.reference-world.warehouse"
OPENING_STOCK = {INCOMING: 100, RESERVE: 3}

_ITEMS = PropertySpec(ValueKind.NUMBER, "items", minimum=0, drifts=True)
_INCOMING = EntityV1(f"warehouse:bin:{INCOMING}", TARGET, "warehouse.bin", INCOMING, {"count": _ITEMS})
# The reserve also shows its supply, so that a permission for this one bin is enough to work from.
_RESERVE = EntityV1(
    f"warehouse:bin:{RESERVE}",
    TARGET,
    "warehouse.bin",
    RESERVE,
    dict.fromkeys(("count", "supply", "picked"), _ITEMS),
    families=(FAMILY,),
)


class WarehouseProvider:
    """The provider. Every look is a new count of every bin."""

    id = "warehouse.provider"
    plugin_id = PLUGIN
    target_id = TARGET
    poll_interval_seconds: float = 900
    freshness_seconds: float = 5
    site: WarehouseSite
    clock: Clock

    def __init__(self) -> None:
        self._wake: Callable[[], None] | None = None

    async def observe(self, since: int | None) -> TargetObservationV2:
        floor = self.site.settle()
        now = self.clock.now()
        observations = (
            ObservationV1(_INCOMING.id, "count", floor.counts[INCOMING], now),
            ObservationV1(_RESERVE.id, "count", floor.counts[RESERVE], now),
            ObservationV1(_RESERVE.id, "supply", floor.counts[INCOMING], now),
            ObservationV1(_RESERVE.id, "picked", floor.picked, now),
        )
        return TargetObservationV2(TARGET, floor.revision, True, (_INCOMING, _RESERVE), observations=observations)

    def subscribe(self, wake: Callable[[], None]) -> Callable[[], None]:
        self._wake = wake
        return self._unsubscribe

    def wake(self) -> None:
        if self._wake:
            self._wake()

    def _unsubscribe(self) -> None:
        self._wake = None


class WarehouseExecutor:
    """The executor. A transfer's handle is its idempotency key, so asking twice starts it once."""

    id = "warehouse.executor"
    plugin_id = PLUGIN
    site: WarehouseSite
    clock: Clock
    fault: FloorFault

    async def dispatch(self, request: ActionRequestV1, authorization: AuthorizationV1) -> ExecutionReceiptV2:
        floor = self.site.settle()
        key = request.idempotency_key
        load = request.parameters
        if not authorization.covers(request):
            error = "the authorization is for another request"
        elif key in floor.transfers:
            return _receipt(key, floor.transfers[key])
        elif floor.under_way:
            error = "the carrier is busy"
        elif request.target_revision != floor.revision:
            error = "the stock has changed since the load was worked out"
        else:
            route = load["from"], load["to"], load["count"]
            floor.begin(key, Transfer(request.id, authorization.id, *route, self.clock.now(), self.fault))
            self.site.settle()
            return ExecutionReceiptV2(request.id, authorization.id, ExecutionStateV2.ACCEPTED, external_handle=key)
        return ExecutionReceiptV2(request.id, authorization.id, ExecutionStateV2.FAILED, error)

    async def poll(self, external_handle: str) -> ExecutionReceiptV2:
        return _receipt(external_handle, self._transfer(external_handle))

    async def cancel(self, external_handle: str) -> ExecutionReceiptV2:
        transfer = self._transfer(external_handle)
        transfer.ending = transfer.ending or Ending.CALLED_OFF
        self.site.settle()
        return _receipt(external_handle, transfer)

    def _transfer(self, handle: str) -> Transfer:
        if transfer := self.site.settle().transfers.get(handle):
            return transfer
        raise ContractError(f"there is no transfer {handle!r}")


def _receipt(handle: str, transfer: Transfer) -> ExecutionReceiptV2:
    progress = f"after {transfer.carried} of {transfer.count} items"
    match transfer.ending:
        case None:
            state = ExecutionStateV2.RUNNING
            error = None
        case Ending.DONE:
            state = ExecutionStateV2.SUCCEEDED
            error = None
        case Ending.RAN_DRY:
            state = ExecutionStateV2.PARTIAL
            error = f"{transfer.source} ran dry {progress}"
        case _:
            state = ExecutionStateV2.CANCELLED
            error = f"the transfer was called off {progress}"
    return ExecutionReceiptV2(transfer.request_id, transfer.authorization_id, state, error, handle)


class Warehouse(Plugin):
    """The plugin, and a small example of one with every role."""

    def __init__(self) -> None:
        manifest = load_static_manifest(Path(__file__).parent)
        self._provider = WarehouseProvider()
        self._executor = WarehouseExecutor()
        self._site: WarehouseSite | None = None
        self._orders: asyncio.Task[None] | None = None
        super().__init__(
            manifest,
            providers=[self._provider],
            controllers=[WarehouseController()],
            executors=[self._executor],
            oracles=[WarehouseOracle()],
            autonomy_strategies=[ReserveMaintainer(manifest.autonomy_strategies[0])],
            goal_template_compilers=[ReserveTemplate()],
        )

    async def start(self, context: PluginContext) -> None:
        settings = context.settings
        stock = {name: int(settings.get(name, count)) for name, count in OPENING_STOCK.items()}
        self._site = site = WarehouseSite(context.data_dir / "floor.json", stock, context.clock, self._provider.wake)
        self._provider.site = self._executor.site = site
        self._provider.clock = self._executor.clock = context.clock
        self._executor.fault = FloorFault(settings.get("fault", FloorFault.NONE))
        if seconds := settings.get("pick_every"):
            self._orders = asyncio.create_task(self._take_orders(site, seconds))

    async def stop(self) -> None:
        if self._orders:
            self._orders.cancel()
        if self._site:
            self._site.close()

    async def _take_orders(self, site: WarehouseSite, seconds: float) -> None:
        while True:
            await asyncio.sleep(seconds)
            site.floor.advance(self._provider.clock.now())
            site.floor.pick()
            self._provider.wake()


def load_plugin() -> Warehouse:
    return Warehouse()
