"""What a running plugin must do. Each check gets a plugin that has just started in an empty folder."""

import asyncio
import contextlib
import time
from dataclasses import replace

from engine_sdk import AVAILABLE, ContractError, ExecutionReceiptV2, ExecutionStateV2, InvocationModeV2, WorldSnapshotV2
from engine_sdk.tool.bench import TrialCommand, TrialHub
from engine_sdk.tool.child import Failed, NotTried


async def observation(bench: TrialHub) -> None:
    """Check that the plugin starts, reports only what its entities declare, and stops."""
    snapshot = await bench.look()
    for (entity_id, name), seen in snapshot.observations.items():
        if name != AVAILABLE and snapshot.spec(entity_id, name) is None:
            raise Failed(f"it reports {name} of {entity_id}, which no entity declares")
        if seen.observed_at > snapshot.now:
            raise Failed(f"{name} of {entity_id} was observed in the future; use the context's clock.now()")
    if stop := getattr(bench.plugin, "stop", None):
        await stop()


async def oracle(bench: TrialHub) -> None:
    """A receipt that says `succeeded` proves nothing."""
    command = bench.command(await bench.look())
    lie = command.receipt(ExecutionStateV2.SUCCEEDED)
    later = await bench.look()
    # As if the device had just repeated its old state, and as if it had gone silent.
    repeated = {key: replace(reading, observed_at=later.now) for key, reading in later.observations.items()}
    silent = {key: replace(reading, value=None) for key, reading in later.observations.items()}
    for observations, when in (repeated, "nothing has changed"), (silent, "nothing is known"):
        if bench.ruling(command, lie, replace(later, observations=observations)).achieved:
            raise Failed(f"given a receipt that says succeeded, the oracle agrees although {when}")


async def authorization(bench: TrialHub) -> None:
    """Check that the plugin refuses a request that comes with the authorization of another."""
    command = bench.command(await bench.look())
    forged = command._replace(authorization=replace(command.authorization, request_sha256="0" * 64))
    if not await _refuses(bench, forged, command.before):
        raise Failed("it carried out a request with the authorization of another")


async def idempotency(bench: TrialHub) -> None:
    """A request that comes again, even while it is under way, is carried out once."""
    command = bench.command(await bench.look())
    first = await bench.send(command)
    second = await bench.send(command)
    if second.external_handle != first.external_handle and not bench.spec.idempotent:
        raise Failed(f"a request that came twice was not taken for one: {second.error or 'it got two handles'}")
    receipt = await bench.see_through(command, first)
    await bench.see_through(command, second)
    once = await bench.confirmed(command, receipt, "a request that came twice did not have its effect")
    await _send_again(bench, command, once, "a request that came again")


async def stale_revisions(bench: TrialHub) -> None:
    """A look from an old revision misses nothing, and a change that was worked out from one is not made."""
    before = await bench.look()
    command = bench.command(before)
    late = bench.command(before)
    target = command.proposal.target_id
    request = command.request
    if (request.world_revision, request.target_revision) != (before.revision, before.target_revisions[target]):
        raise Failed("the controller must copy the snapshot's revisions into the request")
    after = await bench.carry_out(command)
    if after.target_revisions[target] <= request.target_revision:
        raise Failed("its world changed, but its revision did not rise")
    provider = next(provider for provider in bench.plugin.providers if provider.target_id == target)
    since = await provider.observe(request.target_revision)
    caught_up = {
        **before.observations,
        **{(reading.entity_id, reading.property): reading for reading in since.observations},
    }
    if not bench.same(after, replace(after, observations=caught_up)):
        raise Failed("asked what changed since an old revision, it left out a change")
    if not bench.spec.idempotent and not await _refuses(bench, late, after):
        raise Failed("it carried out a request that was worked out before the last change")


async def lose_the_receipt(bench: TrialHub) -> TrialCommand:
    """Check that the readings alone show the effect when the receipt is lost."""
    command = bench.command(await bench.look())
    receipt = await bench.send(command)
    unknown = command.receipt(ExecutionStateV2.UNKNOWN)
    await bench.confirmed(command, unknown, "with its receipt lost and no poll, the oracle never saw the effect")
    await bench.see_through(command, receipt)
    return command


async def ask_again(bench: TrialHub, command: TrialCommand) -> None:
    """Nor does a restart make it forget a request that must not be carried out twice."""
    if not bench.spec.idempotent:
        await _send_again(bench, command, await bench.look(), "after a restart, a request whose receipt was lost")


async def begin_a_task(bench: TrialHub) -> tuple[TrialCommand, ExecutionReceiptV2]:
    if bench.spec.invocation_mode is not InvocationModeV2.TASK:
        raise NotTried(f"{bench.spec.family} is no task")
    command = bench.command(await bench.look())
    receipt = await bench.send(command)
    if not receipt.external_handle:
        raise Failed(f"its task gave no handle: {receipt.error or receipt.state}")
    return command, receipt


async def recover_the_task(bench: TrialHub, earlier: tuple[TrialCommand, ExecutionReceiptV2]) -> None:
    """Check that after `kill -9` a task's handle still leads to an outcome, and that the outcome is true."""
    command, receipt = earlier
    try:
        receipt = await bench.see_through(command, replace(receipt, state=ExecutionStateV2.RUNNING))
    except (ContractError, LookupError) as error:
        raise Failed(f"after a restart it does not know its task: {error}") from None
    if receipt.state is ExecutionStateV2.UNKNOWN:
        raise Failed("after a restart it cannot say how its task ended")
    if receipt.state is ExecutionStateV2.SUCCEEDED:
        await bench.confirmed(command, receipt, "after a restart it says that its task succeeded, but nothing shows it")


async def cancellation(bench: TrialHub) -> None:
    """A task that is called off comes to an end, and moves nothing after that."""
    command, receipt = await begin_a_task(bench)
    began = time.monotonic()

    async def ended() -> bool:
        return bench.checked(await bench.executor.cancel(receipt.external_handle), command).state.terminal

    await bench.until(ended, "a task that was called off never ended")
    stopped = await bench.look()
    await asyncio.sleep(max(2 * (time.monotonic() - began), 1))
    if not bench.same(stopped, await bench.look()):
        raise Failed("a task went on after its receipt said that it had ended")


async def _refuses(bench: TrialHub, command: TrialCommand, world: WorldSnapshotV2) -> bool:
    receipt = command.receipt(ExecutionStateV2.FAILED)
    with contextlib.suppress(ContractError):
        receipt = await bench.send(command)
    receipt = await bench.see_through(command, receipt)
    return receipt.state is ExecutionStateV2.FAILED and bench.same(world, await bench.look())


async def _send_again(bench: TrialHub, command: TrialCommand, once: WorldSnapshotV2, what: str) -> None:
    receipt = await bench.see_through(command, await bench.send(command))
    if not bench.same(once, twice := await bench.look()):
        raise Failed(f"{what} was carried out twice: {_shown(bench, once)} became {_shown(bench, twice)}")
    if receipt.state is ExecutionStateV2.FAILED:
        raise Failed(f"{what} was said to have failed, though it had been carried out")


def _shown(bench: TrialHub, snapshot: WorldSnapshotV2) -> str:
    return ", ".join(f"{name} {value}" for name, value in bench.effect(snapshot).items())
