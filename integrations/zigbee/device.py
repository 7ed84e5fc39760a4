"""One device on the network: its entities, whether it is within reach, its presses, and the commands to it."""

import asyncio
import contextlib
import contextvars
from collections import defaultdict
from collections.abc import Coroutine, Iterable, Mapping
from dataclasses import replace
from typing import Any

from zha.application.const import ZHA_DEVICE_ENTITY_ADDED_EVENT, ZHA_DEVICE_ENTITY_REMOVED_EVENT, ZHA_EVENT
from zha.exceptions import ZHAException
from zigpy.exceptions import DeliveryError
from zigpy.types import PacketPriority
from zigpy.zcl.clusters.general import OnOff

from engine_sdk import AVAILABLE, ContractError, Device, EntityV1, Mirror, ObservationV1, PluginContext, ValueKind
from engine_sdk.backoff import Backoff
from engine_sdk.properties import ACTION
from integrations.wire.errors import RequestRefused, Unreachable, text_of
from integrations.zigbee import actions
from integrations.zigbee.catalog import TARGET, DescribedPart, describe
from integrations.zigbee.part import AttributeSource, Parameters
from integrations.zigbee.readings import Readings, can_be_asked, guessing

ASK_WHEN_SILENT_FOR = 600.0
FIRST_RETRY = 5.0
LONGEST_RETRY = 300.0
SLEEPER_GONE_AFTER = 25 * 3600.0
SLEEPER_WAKES_WITHIN = 8.0  # its parent holds a message for 7.68 s
ANSWER_SECONDS = 12.0
SLEEPER_ANSWER_SECONDS = 28.0
MAX_ACTIONS = 200
_SENDING_CLUSTERS = actions.ON_OFF, actions.LEVEL, actions.COLOR, actions.COVER, actions.SCENES


def device_id(ieee: object) -> str:
    return f"{TARGET}:{str(ieee).replace(':', '')}"


class ZigbeeDevice:
    """One Zigbee device: its entities, its availability, its presses and the commands to it."""

    def __init__(self, zha_device: Any, mirror: Mirror, context: PluginContext, just_joined: bool) -> None:
        self.id = device_id(zha_device.ieee)
        self.parts: dict[str, DescribedPart] = {}
        self.available = False
        self._mirror = mirror
        self._clock = context.clock
        self._is_new = just_joined
        self._remote_id = f"{self.id}#action"
        self._subscriptions = contextlib.ExitStack()
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._look = asyncio.Event()
        self._has_rebooted = False
        self._has_left = False
        unseen_for = context.clock.wall() - (zha_device.last_seen or 0) if context.clock.trusted() else 0
        self.heard_at = self._clock.now() - max(0 if just_joined else unseen_for, 0)
        self._describe(zha_device)
        self._run("watch", self._watch_sleeper() if self.sleeps else self._watch())

    @property
    def entity_ids(self) -> list[str]:
        return [*self.parts, *([self._remote_id] if self._remote_id in self._mirror.entities else [])]

    def close(self) -> None:
        self._subscriptions.close()
        for task in self._tasks.values():
            task.cancel()
        self._set_available(False)

    def describe_anew(self, zha_device: Any) -> None:
        """Describe the device again, after a new interview or when zha has found more in it."""
        slept = self.sleeps
        self._describe(zha_device)
        if self.sleeps != slept:
            self._run("watch", self._watch_sleeper() if self.sleeps else self._watch())
        self._readings.replay(self._clock.now() - self.heard_at, may_hold_guesses=True)
        self._run("read", self._read_all())

    async def restore(self, choices: Mapping[str, str]) -> None:
        """Give zha back the settings that it holds for the device, and forgets when it stops."""
        for entity_id, described in self.parts.items():
            if described.part.is_held_by_zha and choices.get(entity_id) in described.entity.properties["value"].options:
                await described.theirs.async_select_option(choices[entity_id])

    def frame_arrives(self, is_announcement: bool) -> None:
        self.heard_at = self._clock.now()
        self._has_left = False
        self._readings.frame_arrives()
        if self.sleeps and not self.available:
            self._set_available(True)
        if is_announcement and not self.sleeps:  # a sleeper also announces itself when it only changes its parent
            for entity_id in self.parts:
                self._mirror.restart(entity_id)
            self._has_rebooted = True
        if self._has_rebooted or not self.available:
            self._look.set()

    def leaves(self) -> None:
        self._has_left = True
        self._set_available(False)

    async def command(self, entity_id: str, parameters: Parameters, seconds: float) -> float:
        """Send a command, and return how long the device's report may take.

        A command that has not left within `seconds` is given up, and never sent later.
        """
        part = self.parts[entity_id].part
        sent_at = self._clock.now()
        assert part.command
        if earlier := self._tasks.pop(entity_id, None):
            earlier.cancel()
        try:
            async with asyncio.timeout(min(seconds, SLEEPER_ANSWER_SECONDS if self.sleeps else ANSWER_SECONDS)):
                with guessing():
                    await part.command(parameters)
        except ContractError:
            raise
        except Exception as error:  # each radio library has errors of its own
            if isinstance(error, ZHAException) and error.__cause__ is None:
                raise RequestRefused("it refused the command") from None
            if isinstance(error, ValueError | KeyError | OverflowError):
                raise RequestRefused("it cannot take that value") from None
            self._look.set()
            raise Unreachable("it did not wake up in time" if self.sleeps else "it did not answer") from None
        finally:
            self._run(entity_id, self._confirm(entity_id, parameters, sent_at))
        return 2 * SLEEPER_WAKES_WITHIN if self.sleeps else 0

    # Describing it.

    def _describe(self, zha_device: Any) -> None:
        self._subscriptions.close()
        self.zha = zha_device
        maker = text_of(zha_device.manufacturer, 60)
        model = text_of(zha_device.model, 60)
        is_nameless = zha_device.device.model is None or not model
        self.model = "an unknown model" if is_nameless else model if model.startswith(maker) else f"{maker} {model}"
        self._device = Device(self.id, "Zigbee device" if is_nameless else model, model=self.model)
        self.parts = {described.entity.id: described for described in describe(zha_device, self._device)}
        for stale in [id for id, entity in self._mirror.entities.items() if id.startswith(self.id) and entity.origin]:
            if stale not in self.parts:
                self._mirror.remove(stale)
        for described in self.parts.values():
            self._mirror.put(described.entity)
        self._main = [
            described
            for described in self.parts.values()
            if described.entity.families and not described.entity.diagnostic
        ]
        node = zha_device.device.node_desc
        self.sleeps = not (node.is_router or (node.is_mains_powered and node.is_receiver_on_when_idle and self._main))
        self.said_once = {
            (source.cluster.endpoint.endpoint_id, source.cluster.cluster_id, source.attribute)
            for described in self.parts.values()
            for reading in described.part.readings.values()
            for source in reading.sources
            if reading.spec.kind is not ValueKind.NUMBER and (self.sleeps or not can_be_asked(source))
        }
        """The states, such as a door's, for which it cannot be asked after a restart."""
        self._readings = Readings(list(self.parts.values()), self._mirror, self._clock)
        self._subscriptions.callback(self._readings.close)
        self._describe_keys()
        self._set_available(self.available)
        self._subscriptions.callback(zha_device.on_event(ZHA_EVENT, self._hear_event))
        for event in ZHA_DEVICE_ENTITY_ADDED_EVENT, ZHA_DEVICE_ENTITY_REMOVED_EVENT:
            self._subscriptions.callback(zha_device.on_event(event, lambda _: self._run("describe", self._settle())))

    async def _settle(self) -> None:
        """zha takes entities away and brings them back one by one. A new interview ends with an event of its own."""
        await asyncio.sleep(1)
        if self.zha.status.name == "INITIALIZED":
            self.describe_anew(self.zha)

    def _describe_keys(self) -> None:
        """Many lamps and sensors could send commands and never do. Those become a remote at their first press."""
        senses = {
            described.theirs.cluster
            for described in self.parts.values()
            if described.entity.entity_type == "binary_sensor"
        }
        senders = {
            endpoint.endpoint_id: [id for id in _SENDING_CLUSTERS if id in endpoint.out_clusters]
            for endpoint in self.zha.device.non_zdo_endpoints
            if senses.isdisjoint(endpoint.out_clusters.values())
        }
        self._actions = actions.Actions(self.zha.device_automation_triggers, senders)
        for endpoint in self.zha.device.non_zdo_endpoints:
            if type(cluster := endpoint.out_clusters.get(actions.ON_OFF)) is OnOff:  # a quirk's own tells of it itself
                self._subscriptions.callback(cluster.on_event("attribute_report", self._hear_key_report))
        has_other_job = any(not described.entity.diagnostic for described in self.parts.values())
        if self._actions.known and (self._actions.has_triggers or not has_other_job):
            self._put_remote(self._actions.known)

    def _put_remote(self, names: tuple[str, ...]) -> None:
        properties = {"action": replace(ACTION, options=names[:MAX_ACTIONS])}
        self._mirror.put(EntityV1(self._remote_id, TARGET, "button", "action", properties, device=self._device))

    def _hear_event(self, event: Any) -> None:
        if event.data.get("command") == "operation_event_notification":  # some locks tell of a turned key only so
            self._run("read", self._read_all())
        else:
            self._press(self._actions.name_of(event.data))

    def _hear_key_report(self, event: Any) -> None:
        if event.attribute_name == "on_off" and event.value:
            self._press(self._actions.name_of_report(event.endpoint_id))

    def _press(self, name: str | None) -> None:
        if name:
            remote = self._mirror.entities.get(self._remote_id)
            known = remote.properties["action"].options if remote else self._actions.known
            self._put_remote(known if name in known else (*known, name))
            self._mirror.happen(ObservationV1(self._remote_id, "action", name, self._clock.now()))

    # Whether it is within reach.

    def _set_available(self, available: bool) -> None:
        self.available = available
        for entity_id in self.entity_ids:
            last = self._mirror.latest(entity_id, AVAILABLE)
            if last is None or last.value != available:
                self._mirror.report(ObservationV1(entity_id, AVAILABLE, available, self._clock.now()))

    async def _watch_sleeper(self) -> None:
        """Track the availability of a sleeping device.

        Its silence means little, so what it last said holds. One that takes commands wakes often, and is asked.
        """
        self._readings.replay(self._clock.now() - self.heard_at, may_hold_guesses=not self._is_new)
        self._set_available(self._clock.now() < self.heard_at + SLEEPER_GONE_AFTER)
        await self._read_all()
        while True:
            left = self.heard_at + SLEEPER_GONE_AFTER - self._clock.now()
            if left <= 0:
                self._set_available(False)
            await asyncio.sleep(max(left, LONGEST_RETRY))

    async def _watch(self) -> None:
        """Track the availability of a device that is always awake.

        It is asked when it is silent, misses a command or starts up, and is back once it has said how it is.
        """
        backoff = Backoff(FIRST_RETRY, LONGEST_RETRY)
        lost_at = self._clock.now()
        while True:
            is_whole = self._has_rebooted or not self.available
            asked_at = self._clock.now()
            self._has_rebooted = False
            self._look.clear()
            await (self._read_all() if is_whole else self._ask(self._probe()))
            if self.heard_at >= (asked_at if self.available else lost_at) and not self._has_left:
                if not self.available:
                    self._readings.forget_older((described.entity.id for described in self._main), lost_at)
                    self._readings.replay(0, may_hold_guesses=not self._is_new)
                    self._set_available(True)
                    self._is_new = False
                if not self._has_rebooted:
                    self._look.clear()  # its own answers have set it
                backoff.reset()
                while not await self._is_woken_within(self.heard_at + ASK_WHEN_SILENT_FOR - self._clock.now()):
                    if self._clock.now() >= self.heard_at + ASK_WHEN_SILENT_FOR:
                        break
            else:
                lost_at = self._clock.now()
                self._set_available(False)
                await self._is_woken_within(backoff.pause())

    async def _is_woken_within(self, seconds: float) -> bool:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._look.wait(), max(seconds, 1))
        return self._look.is_set()

    # Asking it.

    def _probe(self) -> list[AttributeSource]:
        """The least that shows whether it is there. For a lamp that is whether it is on."""
        basic = self.zha.basic_cluster
        fallback = [AttributeSource(basic, "zcl_version")] if basic else []
        return [*filter(can_be_asked, _sources_of(self._main)), *fallback][:1]

    async def _read_all(self) -> None:
        wanted = list(filter(can_be_asked, _sources_of(self._main if self.sleeps else self.parts.values())))
        async with self.zha.gateway.request_priority(PacketPriority.LOW):
            await self._ask(wanted if wanted or self.sleeps else self._probe())

    async def _ask(self, wanted: Iterable[AttributeSource]) -> None:
        """The answers arrive as any report does."""
        by_cluster: defaultdict[Any, dict[str, None]] = defaultdict(dict)
        for source in wanted:
            by_cluster[source.cluster][source.attribute] = None
        for cluster, attributes in by_cluster.items():
            try:
                await cluster.read_attributes(list(attributes), allow_cache=False)
            except (DeliveryError, TimeoutError):
                return
            except Exception:  # an answer that zigpy or a quirk cannot read; the other clusters may do better
                continue

    async def _confirm(self, entity_id: str, parameters: Parameters, sent_at: float) -> None:
        part = self.parts[entity_id].part
        asked = {name: value for name, value in parameters.items() if name in part.readings}
        if part.entity_type == "light":
            asked = {"on": False} if asked.get("on") is False else {"on": True} | asked

        def is_shown(name: str) -> bool:
            latest = self._mirror.latest(entity_id, name)
            spec = part.readings[name].spec
            is_fresh = latest is not None and latest.observed_at >= sent_at
            return latest is not None and is_fresh and name in asked and spec.same(latest.evidence(), asked[name])

        await asyncio.sleep(parameters.get("transition", 0))
        for pause in part.checks if asked else part.checks[:1]:  # after a stop, it is asked once where it is
            await asyncio.sleep(pause)
            open_names = [name for name in asked or part.readings if not is_shown(name)]
            await self._ask(
                filter(can_be_asked, (source for name in open_names for source in part.readings[name].sources))
            )

    def _run(self, name: str, work: Coroutine[Any, Any, None]) -> None:
        """Start a task in place of an earlier one of that name. It inherits no priority or guessing from its caller."""
        if earlier := self._tasks.get(name):
            earlier.cancel()
        self._tasks[name] = asyncio.create_task(work, context=contextvars.Context())


def _sources_of(parts: Iterable[DescribedPart]) -> list[AttributeSource]:
    """Return the attributes behind the parts' readings, those of the main parts first."""
    ordered = sorted(parts, key=lambda described: (described.entity.diagnostic, not described.entity.families))
    return [
        source for described in ordered for reading in described.part.readings.values() for source in reading.sources
    ]
