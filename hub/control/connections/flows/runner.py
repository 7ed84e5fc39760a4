"""Takes a flow from step to step.

Looking at a flow's first step keeps nothing. A run begins with the first answer, under the id that came with that form,
so a form that is sent twice is done once. A run that shows progress goes on by itself, whether or not anyone looks.
"""

import asyncio
import contextlib
import secrets
from collections.abc import Mapping
from dataclasses import replace

from engine_sdk import artifact_sha256, canonical_data, canonical_json
from engine_sdk.flows import START, FlowRequest, Step
from hub.control.connections.flows import answers, calls, saving, views
from hub.control.connections.flows.advice import in_the_words_of_the_form
from hub.control.connections.flows.declared import find_flow, role_of
from hub.control.connections.flows.state import FlowRun, state_of
from hub.control.hub import Hub
from hub.control.results.flows import FlowStatus, FlowStep
from hub.control.rights import Account
from hub.errors import Cause, Refusal
from hub.sentences.language import say

MAX_RUNS = 20
MAX_STEPS_IN_A_ROW = 20
TIMEOUT_SECONDS = 15 * 60
PROGRESS_EVERY = 1.0


async def start(hub: Hub, flow_id: str, given: Mapping[str, str], address: str, account: Account) -> FlowStep:
    """The first step, or else the progress that this person has left running."""
    for run in state_of(hub).runs.values():
        same = (run.flow.spec.id, run.given, run.account.name) == (flow_id, given, account.name)
        if same and run.status == "progress":
            return await look(hub, run.id, account)
    run = _new(hub, secrets.token_hex(8), flow_id, given, address, account)
    await _begin(hub, run)
    if run.turn:
        _admit(hub, run)
        _keep(hub, run)
    return _view(hub, run)


async def answer(
    hub: Hub,
    flow_id: str,
    given: Mapping[str, str],
    address: str,
    account: Account,
    *,
    run_id: str,
    turn: int,
    button: str,
    typed: Mapping[str, answers.Answer],
) -> FlowStep:
    """A refusal leaves the run at its form."""
    sent = artifact_sha256([flow_id, turn, button, typed])
    run = _own(hub, run_id, account) if turn or run_id in state_of(hub).runs else None
    if run and not turn and run.turn and run.last_answer != sent:  # the first form again, after Back
        run = None
        run_id = secrets.token_hex(8)
    if run is None:
        _admit(hub, run := _new(hub, run_id, flow_id, given, address, account))
    async with run.lock:
        if run.turn != turn and run.last_answer == sent:
            return _view(hub, run)
        try:
            if not run.turn and not run.step.buttons:
                await _begin(hub, run)
            if run.turn != turn or run.status != "form":
                raise Refusal(Cause.CONFLICT, say("that step was answered already"))
            await _press(hub, run, button, typed)
            run.last_answer = sent
        finally:
            _keep(hub, run)
    return _view(hub, run)


async def look(hub: Hub, run_id: str, account: Account) -> FlowStep:
    return _view(hub, _own(hub, run_id, account))


async def cancel(hub: Hub, run_id: str, account: Account) -> FlowStep:
    run = _own(hub, run_id, account)
    async with run.lock:
        if run.status in ("form", "progress"):
            await _wind_up(hub, run)
            _show(run, Step(), "again")
            run.notice = say("Cancelled.")
            _keep(hub, run)
    return _view(hub, run)


def _new(hub: Hub, id: str, flow_id: str, given: Mapping[str, str], address: str, account: Account) -> FlowRun:
    flow = find_flow(hub.host.catalog, flow_id)
    account.require(role_of(flow.spec))
    return FlowRun(id, flow, account, dict(given), address or calls.own_address())


def _own(hub: Hub, id: str, account: Account) -> FlowRun:
    run = state_of(hub).runs.get(id)
    if run is None or run.account.name != account.name:
        raise Refusal(Cause.UNKNOWN_NAME, say("this was left too long, or the hub was restarted; begin again"))
    account.require(role_of(run.flow.spec))
    return run


def _admit(hub: Hub, run: FlowRun) -> None:
    """To make room, forget the oldest that is over, or else the oldest form that the same person has left open."""
    runs = state_of(hub).runs
    if len(runs) >= MAX_RUNS:
        idle = [other for other in runs.values() if other.status != "progress" and not other.lock.locked()]
        spare = [other for other in idle if other.status != "form"]
        spare += (other for other in idle if other.account.name == run.account.name)
        if not spare:
            raise Refusal(Cause.CONFLICT, say("{count} set-ups are under way; try again later", count=MAX_RUNS))
        if watcher := runs.pop(spare[0].id).watcher:
            watcher.cancel()
    runs[run.id] = run


async def _begin(hub: Hub, run: FlowRun) -> None:
    step = await _ask(hub, run, START, run.given)
    if step.settings or step.placements or step.stay or step.next == START:
        raise Refusal(Cause.NO_ANSWER, f"the first step of {run.flow.spec.id} must only show something")
    if step.next:
        await _follow(hub, run, step)
    else:
        run.step = step
        run.status = "form" if step.buttons else "done"
        run.notice = step.notice


async def _press(hub: Hub, run: FlowRun, name: str, typed: Mapping[str, answers.Answer]) -> None:
    """Press the named button of the current step. With no name it presses the first, as Enter does."""
    button = next((button for button in run.step.buttons if name in (button.step, "")), None)
    if button is None:
        raise Refusal(Cause.CONFLICT, say("things have changed since this was shown, so nothing was done"))
    values = {} if button.skips_fields else answers.checked(run.step.fields, typed)
    run.notice = ""
    await _follow(hub, run, Step(next=START) if button.step == START else await _ask(hub, run, button.step, values))


async def _follow(hub: Hub, run: FlowRun, step: Step) -> None:
    """Save what this step asks for, and go on until one is to be shown."""
    for _ in range(MAX_STEPS_IN_A_ROW):
        with in_the_words_of_the_form(
            {f"{field.name}_file": f"the {field.label.lower()}" for field in run.step.fields}
        ):
            await saving.save(hub, run.flow.plugin, step.settings, step.placements, run.account.actor)
        if step.settings:
            run.given = {}  # so that the first step shows what was saved, and not the offer that led here
        run.notice = step.notice or run.notice
        if step.progress and step.next not in ("", START):
            return _show(run, step, "progress")
        if step.next == START:
            return _show(run, step, "again")
        if step.stay and not (step.next or step.buttons) and run.status == "form":
            return None
        if not step.next:
            return _show(run, step, "form" if step.buttons else "done")
        step = await _ask(hub, run, step.next, {})
    raise Refusal(Cause.NO_ANSWER, f"the steps of {run.flow.spec.id} go round in a circle")


def _show(run: FlowRun, step: Step, status: FlowStatus) -> None:
    run.step = replace(step, settings=(), state={})
    run.status = status
    run.turn += 1


async def _ask(hub: Hub, run: FlowRun, name: str, values: Mapping[str, object]) -> Step:
    plugin = run.flow.plugin
    situation = calls.situation(hub, run.flow.plugin)
    request = FlowRequest(
        flow=run.flow.spec.id,
        step=name,
        values=dict(values),
        state=canonical_data(run.state),
        situation=situation,
        hub_address=run.hub_address,
    )
    step = await calls.ask(hub, plugin, "run_flow", request, Step)
    state = run.state | canonical_data(step.state)
    if len(canonical_json(state)) > calls.MAX_JSON_BYTES:
        raise Refusal(Cause.NO_ANSWER, f"{run.flow.spec.id} keeps more than {calls.MAX_JSON_BYTES // 2**20} MiB")
    run.state = state
    return step


def _keep(hub: Hub, run: FlowRun) -> None:
    if run.watcher:
        run.watcher.cancel()
    run.watcher = hub.tasks.spawn(_see_to_the_end(hub, run))


async def _see_to_the_end(hub: Hub, run: FlowRun) -> None:
    give_up_at = hub.clock.now() + TIMEOUT_SECONDS
    while run.status == "progress":
        await asyncio.sleep(PROGRESS_EVERY)
        async with run.lock:
            try:
                if hub.clock.now() >= give_up_at:
                    raise Refusal(Cause.NO_ANSWER, say("this took too long, and was given up"))
                await _follow(hub, run, await _ask(hub, run, run.step.next, {}))
            except Refusal as refusal:
                await _wind_up(hub, run)
                _show(run, Step(title=run.step.title), "failed")
                run.notice, run.error = "", "; ".join(refusal.details)
    await asyncio.sleep(TIMEOUT_SECONDS)
    async with run.lock:
        state_of(hub).runs.pop(run.id, None)


async def _wind_up(hub: Hub, run: FlowRun) -> None:
    """Let the plugin close what it has opened."""
    if run.status == "progress" and run.step.progress and run.step.progress.on_cancel:
        with contextlib.suppress(Refusal):
            step = await _ask(hub, run, run.step.progress.on_cancel, {})
            await saving.save(hub, run.flow.plugin, step.settings, step.placements, run.account.actor)


def _view(hub: Hub, run: FlowRun) -> FlowStep:
    step = run.step
    is_form = run.status == "form"
    return {
        "flow": run.flow.spec.id,
        "values": dict(run.given),
        "run": run.id,
        "turn": run.turn,
        "status": run.status,
        "title": step.title or run.flow.spec.title,
        "notice": run.notice,
        "error": run.error,
        "items": views.items(hub, run.flow.plugin, step.items),
        "fields": canonical_data(step.fields if is_form else []),
        "buttons": canonical_data(step.buttons if is_form else []),
        "progress": {"text": step.progress.text, "fraction": step.progress.fraction}
        if step.progress and run.status == "progress"
        else None,
    }
