"""A plugin made of links: their settings, their adoption, and the last gate before a command leaves."""

import asyncio
import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from yarl import URL

from engine_sdk import (
    ActionRequestV1,
    Adoption,
    Announcement,
    AuthorizationV1,
    AutonomyModeV1,
    CapabilitySpecV2,
    Connection,
    ContractError,
    DirectController,
    EntityV1,
    ExecutionReceiptV2,
    ExecutionStateV2,
    ImmediateExecutor,
    Mirror,
    Plugin,
    PluginContext,
    ProposedActionV1,
    SecretNeeded,
    WorldSnapshotV2,
    load_static_manifest,
)
from engine_sdk.manifest import names_family
from integrations.wire.certificates import fingerprint, secure_address
from integrations.wire.errors import LinkError, RequestRefused, SecretRefused, Untrusted, shape_errors_as_link_error
from integrations.wire.http import open_session
from integrations.wire.link import Introduction, LanLink, LinkContext
from integrations.wire.permit import Permit

DEVICES = "devices"
MAX_PROBLEMS_TOLD = 3


class LanPlugin(Plugin):
    """A whole plugin, given its folder and its class of link.

    If its settings schema has `devices`, it runs a link for each of those, and otherwise one link. If the schema has
    `allow`, every write needs a `Permit`.
    """

    def __init__(self, folder: Path, kind: type[LanLink], armed_by: str | None = None) -> None:
        manifest = load_static_manifest(folder)
        self._name = folder.name
        self._kind = kind
        self._armed_by = armed_by
        self._keys = manifest.settings_schema["properties"].keys()
        self.links: list[LanLink] = []
        self.owners: dict[str, LanLink] = {}
        self.permit: Permit | None = None
        self._running = contextlib.AsyncExitStack()
        self.mirror = _LanProvider(self, f"{self._name}.provider", manifest.id, self._name)
        controller = _Controller(f"{self._name}.controller", manifest.id, manifest.implements, self)
        executor = _LanExecutor(f"{self._name}.executor", manifest.id, self)
        super().__init__(manifest, [self.mirror], [controller], [executor])

    async def start(self, context: PluginContext) -> None:
        self._context = context
        settings = context.settings
        if "allow" in self._keys:
            self.permit = Permit(self._name, settings, context.hub, self._armed_by)
        session = await self._running.enter_async_context(open_session())
        shared = LinkContext(context, self.mirror, session, self.owners, self._report_health)
        if DEVICES in self._keys:
            self.links = []
            for name, table in settings.get(DEVICES, {}).items():
                own = shared
                if "certificate" in table:
                    pinned = await self._running.enter_async_context(open_session(table["certificate"]))
                    own = replace(shared, session=pinned)
                self.links.append(self._kind(name, (DEVICES, name), table, own))
        else:
            self.links = [self._kind(self._name, (), settings, shared)]
        self._running.push_async_callback(_cancel, [asyncio.create_task(link.run()) for link in self.links])

    async def stop(self) -> None:
        await self._running.aclose()

    def lacks(self, entity: EntityV1) -> list[str]:
        """What a write to the entity still needs, besides an authorization."""
        link = self.owners.get(entity.id)
        stale = [] if link and link.is_fresh() else [f"fresh state from {self._kind.product}"]
        return [*(self.permit.lacks(entity.device) if self.permit else ()), *stale]

    def check(self, entity: EntityV1) -> None:
        if lacks := self.lacks(entity):
            raise ContractError(f"writing to {self._kind.product} needs {', and '.join(lacks)}")

    def _report_health(self) -> None:
        problems = [link.problem for link in self.links if link.problem]
        if len(problems) > MAX_PROBLEMS_TOLD:  # a power cut is one piece of news, not one for each device
            problems = [f"More than {MAX_PROBLEMS_TOLD} devices are in trouble; engine discover lists them."]
        self._context.report_health(" ".join(problems) or None)

    # As an `Adopter`.

    def sight(self, announcement: Announcement) -> str | None:
        return next((link.name for link in self.links if link.sight(announcement)), None)

    def connections(self) -> Sequence[Connection]:
        secret = self._kind.secret_kind
        return [
            Connection(
                link.name,
                link.keys,
                link.shown(link.address),
                link.connected_at is not None,
                link.problem,
                secret.noun if secret and link.wants_secret else None,
                tuple(self.permit.lacks()) if self.permit else None,
                Adoption(link.name, link.keys, _table(link.shown(link.moved_to), link.resolver.identity))
                if link.moved_to
                else None,
            )
            for link in self.links
        ]

    async def adopt(self, settings: Mapping[str, Any], candidate: Announcement, secret: str | None) -> Adoption:
        kind = self._kind
        address = self._kind.parsed(candidate.address)
        announced = (kind.announced_identity(candidate) or "").lower() if candidate.service_type else None
        wanted = kind.secret_kind
        try:
            with shape_errors_as_link_error():
                address, certificate, met = await self._meet(address)
                if announced and met.identity and announced != met.identity:
                    raise LinkError("is not the one that was announced")
                known = self._link_to(met.identity or announced, str(address))
                if wanted and met.needs_secret:
                    if secret is None:
                        raise SecretRefused(f"needs its {wanted.noun}")
                    async with open_session(certificate) as session:
                        met = await kind.try_secret(session, address, wanted.checked(secret)) or met
        except LinkError as error:
            said = f"The {kind.product} at {kind.shown(address)} {error}."
            if wanted and isinstance(error, SecretRefused):
                raise SecretNeeded(f"{said} {wanted.made_at}") from None
            raise ContractError(said) from None
        table = _table(kind.shown(address), met.identity or announced)
        table |= {"certificate": certificate} if kind.has_own_certificate else {}
        name = known.name if known else self._new_name(settings, candidate, met)
        keys = (DEVICES, name) if DEVICES in self._keys else ()
        return Adoption(name, keys, table, wanted.key if wanted and met.needs_secret else None)

    async def _meet(self, address: URL) -> tuple[URL, str | None, Introduction]:
        """Where it answers, the certificate to pin if it needs that, and who it is."""
        try:
            return address, None, await self._introduce(address)
        except LinkError as error:
            if not self._kind.has_own_certificate:
                raise
            if address.scheme == "https" and not isinstance(error, Untrusted):
                raise
            secure = address if address.scheme == "https" else secure_address(address, error)
            try:
                certificate = await fingerprint(secure)
            except LinkError:
                raise error from None
        return secure, certificate, await self._introduce(secure, certificate)

    async def _introduce(self, address: URL, certificate: str | None = None) -> Introduction:
        async with open_session(certificate) as session:
            return await self._kind.introduce(session, address)

    def _link_to(self, identity: str | None, address: str) -> LanLink | None:
        for link in self.links:
            known = link.resolver
            if known.identity == identity if known.identity and identity else str(known.address) == address:
                return link
            if not link.keys and known.identity:  # or this one would inherit the other's allow list
                raise ContractError(f"The hub has another {link.product}. First: engine discover forget {link.name}")
        return None

    def _new_name(self, settings: Mapping[str, Any], candidate: Announcement, met: Introduction) -> str:
        if DEVICES not in self._keys:
            return self._name
        base = "_".join(re.findall(r"[^\W_]+", (met.name or candidate.name).lower()))[:60] or self._name
        taken = settings.get(DEVICES, {})
        return next(name for name in (base, *(f"{base}_{n}" for n in range(2, len(taken) + 3))) if name not in taken)


class _LanProvider(Mirror):
    """The mirror that all links of the plugin fill."""

    def __init__(self, plugin: LanPlugin, id: str, plugin_id: str, target_id: str) -> None:
        super().__init__(id, plugin_id, target_id)
        self._plugin = plugin

    def describe(self, entity_id: str) -> Mapping[str, Any]:
        link = self._plugin.owners.get(entity_id)
        entity = self.entities.get(entity_id)
        if link is None or entity is None:
            return {}
        commanded = any(names_family(self._plugin.manifest.implements, family) for family in entity.families)
        lacks = self._plugin.lacks(entity) if commanded else None
        shown = {"address": link.shown(link.resolver.address), "problem": link.problem, "writing_needs": lacks}
        return {key: value for key, value in {**shown, **link.details(entity_id)}.items() if value}


@dataclass
class _Controller(DirectController):
    """Refuses a proposal early if the owner has not allowed writing to its device."""

    plugin: LanPlugin

    def concretize(
        self, proposal: ProposedActionV1, snapshot: WorldSnapshotV2, capability: CapabilitySpecV2
    ) -> ActionRequestV1:
        """Refusing here puts the reason in the goal's status. In the mode `observe` nothing is sent, so all passes."""
        permit = self.plugin.permit
        if permit and permit.hub.mode() is not AutonomyModeV1.OBSERVE:
            self.plugin.check(snapshot.entities[proposal.entity_id])
        return super().concretize(proposal, snapshot, capability)


@dataclass
class _LanExecutor(ImmediateExecutor):
    """Checks a request once more, and hands it to the link that owns its entity."""

    id: str
    plugin_id: str
    plugin: LanPlugin

    async def dispatch(self, request: ActionRequestV1, authorization: AuthorizationV1) -> ExecutionReceiptV2:
        def receipt(state: ExecutionStateV2, error: str | None = None) -> ExecutionReceiptV2:
            return ExecutionReceiptV2(request.id, authorization.id, state, error)

        entity = self.plugin.mirror.entities.get(request.entity_id)
        if not authorization.covers(request):
            return receipt(ExecutionStateV2.FAILED, "the request is not the one that was authorized")
        if entity is None or request.capability_family not in entity.families:
            return receipt(ExecutionStateV2.FAILED, "it is no longer what it was")
        link = self.plugin.owners[entity.id]
        try:
            self.plugin.check(entity)
            if unknown := request.parameters.keys() - _accepted(entity):
                raise ContractError(f"it has no {' or '.join(sorted(unknown))}")
            with shape_errors_as_link_error():
                seconds = await link.command(entity, request.parameters)
        except LinkError as error:
            refused = isinstance(error, RequestRefused | SecretRefused)
            said = f"{link.title} {error}".replace(link.secret or "\0", "(hidden)")
            return receipt(ExecutionStateV2.FAILED if refused else ExecutionStateV2.UNKNOWN, said)
        except ContractError as error:
            return receipt(ExecutionStateV2.FAILED, str(error))
        return ExecutionReceiptV2(request.id, authorization.id, ExecutionStateV2.SUCCEEDED, takes_seconds=seconds or 0)


def _table(address: str, identity: str | None) -> dict[str, Any]:
    return {"address": address} | ({"id": identity} if identity else {})


def _accepted(entity: EntityV1) -> set[str]:
    """Stopping, speaking and a vacuum's orders set no property of their name."""
    return {*entity.properties, *entity.limits, "stop", "say", "command", *(("off_after",) if entity.has_timer else ())}


async def _cancel(tasks: Sequence[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
