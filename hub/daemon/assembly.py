"""Builds a hub from its settings and its store, and takes it down again."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path

from hub.appliance.places import is_appliance
from hub.authority import house_grant
from hub.authority.modes import HubMode, ModeSwitch
from hub.autonomy.proposals import Proposals
from hub.autonomy.records import ENROLLED, PROPOSAL, EnrolledStrategy, Proposal
from hub.autonomy.strategies import Strategies
from hub.brains.executive import DeterministicExecutive
from hub.clock.machine import MachineClock
from hub.clock.timeline import Anchor, Timeline
from hub.commands import budgets
from hub.commands.service import CommandService
from hub.commands.stored import ATTEMPT, DEVICE, StoredAttempt, StoredDevice, device_from
from hub.control.authoring import device_tables
from hub.control.authoring.new_devices import cover_new_devices
from hub.control.connections.plugin_availability import PluginAvailability
from hub.control.connections.plugin_lifecycle import start_plugin
from hub.control.hub import Hub
from hub.control.services.house_values import FLAG
from hub.control.services.value_commands import ValueCommands
from hub.control.system.carry_over import carry_over
from hub.goals.each_device import DeviceTable
from hub.heart import alerts, availability
from hub.heart.alert_state import Alert
from hub.heart.heart import Heart
from hub.heart.record import Activation
from hub.heart.stored import GOAL, RECORD, StoredGoalRecord, record_from
from hub.learning import examples, preferences, routines
from hub.learning.learner import CURSOR, Learner
from hub.learning.routine import Routine
from hub.places import state_dir
from hub.plugins.catalog import InstalledPlugin, configured
from hub.plugins.forwarding import forget_cursors
from hub.plugins.host import PluginHost
from hub.runtime import SETTLE_FOR, Runtime
from hub.sensing import streams
from hub.sensing.feed import WorldFeed
from hub.sensing.watches import Watches
from hub.settings import Settings
from hub.store.chain import ChainEnd
from hub.store.erasing import erase_history
from hub.store.history import History
from hub.store.journal import PRUNED, Journal
from hub.store.store import HUB_RECORDS, Store
from hub.world.layout import Layout
from hub.world.names import HOUSE, DeviceNames, Naming
from hub.world.world import World

NAMING = "naming"
START_WAIT = 1.0  # a plugin that takes longer starts while the hub already runs


@contextlib.asynccontextmanager
async def open_hub(
    directory: Path,
    settings: Settings,
    machine: MachineClock,
    catalog: Mapping[str, InstalledPlugin],
    *,
    with_model: bool = True,
    reopening: asyncio.Event | None = None,
    other_recipients: Sequence[str] = (),
) -> AsyncIterator[Hub]:
    """Leaving is as abrupt as a kill: `flush` first."""
    tables = configured(settings, catalog)
    async with Store.open(state_dir(directory)) as store, contextlib.AsyncExitStack() as stack:
        anchor = await store.get(HUB_RECORDS, "anchor", Anchor)
        clock = Timeline(machine, anchor, settings.home.trust_clock, settings.home.timezone)
        journal = Journal(store, clock, await store.get(PRUNED, "pruned", ChainEnd) or ChainEnd())
        host = PluginHost(catalog, tables, clock, journal)
        await carry_over(directory, store, clock)
        await forget_cursors((installed for name, installed in catalog.items() if name not in tables), store)
        runtime = await _runtime(store, journal, clock, host, settings)
        commands = await _commands(runtime)
        executive = DeterministicExecutive(runtime.registry, runtime.world.layout.reading_name)
        heart = Heart(runtime, commands, executive, await store.load(availability.KIND, str))
        runtime.feed.listeners.append(runtime.watches.notice)
        runtime.feed.followers.append(runtime.watches.follows)
        strategies = await _strategies(runtime, commands, heart)
        learner = await _learner(runtime, commands, heart, strategies)
        hub = Hub(
            directory,
            settings,
            host,
            runtime,
            commands,
            heart,
            strategies,
            learner,
            reopening=reopening or asyncio.Event(),
            on_appliance=is_appliance(),
            other_recipients=other_recipients,
        )
        runtime.feed.listeners.append(lambda delta, _: _erase_secrets(hub, delta.secrets))
        stack.push_async_callback(host.stop)
        stack.push_async_callback(commands.stop)
        for stop in heart.stop, runtime.watches.stop, runtime.modes.stop:
            stack.callback(stop)
        stack.push_async_callback(hub.tasks.stop)
        if with_model and settings.names_a_model:
            from hub.daemon.model import model_in_charge

            await stack.enter_async_context(model_in_charge(hub))
        ValueCommands(hub.values, runtime, heart).serve()
        await hub.values.load()
        await hub.people.load()
        await hub.declarations.resume()
        stack.callback(PluginAvailability(host, runtime).stop)
        hub.device_tables.update(await store.load(device_tables.KIND, DeviceTable))
        hub.grants.update(await store.load(house_grant.KIND, house_grant.Grant))
        await _resume(hub)
        await _start(hub)
        yield hub


def _erase_secrets(hub: Hub, entity_ids: list[str]) -> None:
    if entity_ids:
        hub.tasks.spawn(erase_history(hub.store, entity_ids))


async def _runtime(store: Store, journal: Journal, clock: Timeline, host: PluginHost, settings: Settings) -> Runtime:
    registry = host.registry
    generation = (await store.get(HUB_RECORDS, "generation", int) or 0) + 1
    store.put(HUB_RECORDS, "generation", generation)
    names = DeviceNames(await store.load(NAMING, Naming), settings.devices, functools.partial(store.put, NAMING))
    spoke_at = await store.get(HUB_RECORDS, "spoke_at", dict[str, float]) or {}
    world = World(Layout(names, registry.vocabulary), spoke_at, await store.load(FLAG, bool))
    history = await History.open(store, clock)
    for flag, value in world.flags.items():  # no provider will report these, and after a gap they would stay unknown
        history.record((HOUSE, flag), clock.wall(), value)
    totals = streams.Streams(await store.load(streams.KIND, streams.StreamTotal), store, journal, world.layout)
    return Runtime(
        store=store,
        journal=journal,
        history=history,
        clock=clock,
        world=world,
        registry=registry,
        feed=WorldFeed(world, clock, history, totals),
        watches=Watches(world, clock),
        modes=ModeSwitch(await store.get(HUB_RECORDS, "mode", HubMode) or HubMode(), store, journal, clock),
        generation=generation,
        settled_at=clock.now() + SETTLE_FOR,
    )


async def _commands(runtime: Runtime) -> CommandService:
    store = runtime.store
    devices = {id: device_from(stored) for id, stored in (await store.load(DEVICE, StoredDevice)).items()}
    return CommandService(runtime, devices, budgets.Budgets(await store.load(budgets.KIND, budgets.Spending), store))


async def _strategies(runtime: Runtime, commands: CommandService, heart: Heart) -> Strategies:
    store = runtime.store
    proposals = Proposals(await store.load(PROPOSAL, Proposal), store, runtime.journal)
    return Strategies(runtime, commands, heart, await store.load(ENROLLED, EnrolledStrategy), proposals)


async def _learner(runtime: Runtime, commands: CommandService, heart: Heart, strategies: Strategies) -> Learner:
    store = runtime.store
    gathered = examples.Examples(await store.load(examples.KIND, examples.StoredExamples), store)
    candidates = await store.load(preferences.KIND, preferences.PreferenceCandidate)
    known = await store.load(routines.KIND, Routine)
    return Learner(
        runtime,
        commands,
        preferences.Preferences(runtime, heart, candidates, gathered),
        routines.Routines(runtime, commands, heart, known, gathered, strategies),
        await store.load(CURSOR, str),
    )


async def _resume(hub: Hub) -> None:
    """Take up the goals and the attempts that the last hub left."""
    store = hub.store
    activations = await store.load(GOAL, Activation)
    records = await store.load(RECORD, StoredGoalRecord)
    attempts = await store.load(ATTEMPT, StoredAttempt)
    await store.commit(sync=True, vital=True)  # the generation and the clock's anchor, before anything rests on them
    await hub.commands.recover(attempts)
    hub.heart.alerts.resume(await store.load(alerts.KIND, Alert))
    hub.heart.resume((activation, record_from(id, records[id])) for id, activation in activations.items())
    hub.tidy_setters()
    for part in hub.strategies, hub.learner.preferences, hub.learner.routines:
        part.resume()


async def _start(hub: Hub) -> None:
    hub.tasks.spawn(hub.upkeep.run())
    hub.tasks.spawn(cover_new_devices(hub))
    if starts := [hub.tasks.spawn(start_plugin(hub, hosted), name) for name, hosted in hub.registry.plugins.items()]:
        await asyncio.wait(starts, timeout=START_WAIT)
    if hub.settings.learning.enabled:
        hub.tasks.spawn(hub.learner.run())
