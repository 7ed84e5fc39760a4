"""Drafts: goals that an assistant or a member has written, and that do nothing until an owner accepts them.

A draft is only text, and is never edited. It is bound to the house anew at each look.
"""

import asyncio
import itertools
import secrets
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hub.actors import OWNER, Actor
from hub.control.authoring import draft_review, editing
from hub.control.authoring.setup import vetted_setup
from hub.control.hub import Hub
from hub.control.results.authoring import SetupResult
from hub.control.results.drafts import AcceptedDraft, DraftDetails, DraftInfo, DraftList, DraftPreview
from hub.control.rights import THE_OWNER, Account
from hub.control.services.declarations import Revision
from hub.control.settings_file import write_file
from hub.errors import Cause, Refusal
from hub.heart.record import Activation
from hub.words import fold, listing, printable

KIND = "draft"
MAX_DRAFTS = 30
MAX_OF_ONE_DRAFTER = 10
MAX_NOTE = 300
_MAX_STEM = 50  # of a file's name, which may take four bytes a letter


@dataclass(frozen=True)
class StoredDraft:
    text: str
    note: str
    tables: tuple[str, ...]
    by: str
    user: str
    at: float


class _Review(NamedTuple):
    preview: SetupResult
    cautions: list[str]
    mark: str


async def drafts(hub: Hub) -> DraftList:
    """List the drafts that wait for the owner, oldest first."""
    stored = await hub.store.load(KIND, StoredDraft)
    return {"drafts": [_described(hub, *item) for item in sorted(stored.items(), key=lambda item: item[1].at)]}


async def preview(hub: Hub, text: str, replay: str | None = None) -> DraftPreview:
    """What this text would mean as a draft, and with a span such as "7d" what it would have done. Nothing is kept."""
    review = await _review(hub, _as_saved(text), replay)
    return {"preview": review.preview, "cautions": review.cautions}


async def add(hub: Hub, text: str, note: str = "", *, account: Account = THE_OWNER) -> DraftDetails:
    """Keep the text of a goal file for an owner to accept. Sending the same text again gives the same draft."""
    text = _as_saved(text)
    note = printable(" ".join(note.split()))
    by = str(account.actor)
    if len(note) > MAX_NOTE:
        raise Refusal(Cause.INVALID_VALUE, f"a draft's note has at most {MAX_NOTE} characters")
    review = await _review(hub, text)
    async with hub.changing_goals:
        stored = await hub.store.load(KIND, StoredDraft)
        own = {id: draft for id, draft in stored.items() if draft.by == by}
        id = next((id for id, draft in own.items() if draft.text == text), None)
        if id is None:
            if len(own) >= MAX_OF_ONE_DRAFTER or len(stored) >= MAX_DRAFTS:
                limits = f"at most {MAX_DRAFTS} drafts wait, and {MAX_OF_ONE_DRAFTER} of one drafter"
                raise Refusal(Cause.CONFLICT, f"{limits}; one must first be accepted or discarded")
            id = secrets.token_hex(4)
            tables = tuple(draft_review.tables_of(text))
            stored[id] = StoredDraft(text, note, tables, by, account.name, hub.clock.wall())
            hub.store.put(KIND, id, stored[id])
            hub.journal.did(account.actor, f"drafted {listing(tables)}, which waits for an owner as the draft {id}")
            await hub.store.save()
    return _in_detail(hub, id, stored[id], review)


async def show(hub: Hub, id: str) -> DraftDetails:
    """Show a draft, with what it may move and would do as the house is now."""
    id, draft = await _find(hub, id)
    try:
        return _in_detail(hub, id, draft, await _review(hub, draft.text))
    except Refusal as refusal:
        faults = list(refusal.details)
        return {**_described(hub, id, draft), "preview": None, "cautions": [], "faults": faults, "mark": None}


async def accept(hub: Hub, id: str, mark: str, *, actor: Actor = OWNER) -> AcceptedDraft:
    """Save it as a new file in `goals/` and activate it, if it still means what it did when `mark` was shown."""
    id, draft = await _find(hub, id)
    path = _free_path(hub, fold(draft.tables[0]))

    async def agree(fresh_mark: str) -> None:
        if fresh_mark != mark:
            raise Refusal(Cause.CONFLICT, "what this draft would do has changed since it was shown; look at it again")
        await _find(hub, id)  # it may have been discarded meanwhile
        if path.exists():
            raise Refusal(Cause.CONFLICT, f"{path.name} was made just now; try again")
        editing.refuse_further_file(hub, path)
        await asyncio.to_thread(write_file, path, draft.text)
        hub.store.put(KIND, id, None)
        hub.journal.did(actor, f"accepted the draft {id} of {Actor.parse(draft.by).label}")

    review = await _review(hub, draft.text, activation=_Activating(path, actor, agree))
    activated = [goal["id"] for goal in review.preview["goals"]]
    return {**_described(hub, id, draft), "file": path.name, "activated": activated}


async def discard(hub: Hub, id: str, *, account: Account = THE_OWNER) -> DraftInfo:
    """An owner may discard any draft. A member or an assistant may discard their own."""
    async with hub.changing_goals:
        id, draft = await _find(hub, id)
        if draft.by != str(account.actor) and (account.assistant or not account.has_role("owner")):
            raise Refusal(Cause.NOT_PERMITTED, f"only an owner can discard a draft of {Actor.parse(draft.by).label}")
        hub.store.put(KIND, id, None)
        hub.journal.did(account.actor, f"discarded the draft {id}, for {listing(draft.tables)}")
        await hub.store.save()
    return _described(hub, id, draft)


class _Activating(NamedTuple):
    path: Path
    actor: Actor
    agree: Callable[[str], Awaitable[None]]
    """It is given the mark of what is about to be activated, and may refuse."""


async def _review(hub: Hub, text: str, replay: str | None = None, activation: _Activating | None = None) -> _Review:
    draft_review.tables_of(text)
    written = await asyncio.to_thread(draft_review.written_names, hub.directory)
    draft_review.refuse_taken_names(hub, text, written)  # first, as a fault that follows from it would mislead
    cautions: list[str] = []
    mark = ""

    async def vet(activations: Sequence[Activation], revision: Revision) -> None:
        nonlocal mark
        draft_review.refuse_taken_names(hub, text, written)
        draft_review.refuse_changes(hub, activations, written)
        cautions.extend(draft_review.cautions(hub, activations, revision))
        mark = draft_review.mark_of(text, activations, revision, cautions)
        if activation:
            await activation.agree(mark)

    if activation:
        result = await vetted_setup(hub, {str(activation.path): text}, vet, activate=True, actor=activation.actor)
    else:
        result = await vetted_setup(hub, {draft_review.FILE_NAME: text}, vet, replay=replay)
    return _Review(result, cautions, mark)


async def _find(hub: Hub, typed: str) -> tuple[str, StoredDraft]:
    id = typed.strip().lower()
    stored = await hub.store.load(KIND, StoredDraft)
    if id not in stored:
        raise Refusal(Cause.UNKNOWN_NAME, f"no draft {typed[:80]!r} waits; it may have been accepted or discarded")
    return id, stored[id]


def _as_saved(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").strip() + "\n"


def _free_path(hub: Hub, name: str) -> Path:
    """Nor that of a deleted file whose goals are still active: the next edit of it would retire them."""
    claimed = {goal.activation.file for goal in hub.heart.goals.values()}
    claimed |= {declaration.file for declaration in hub.declarations.active.values()}
    claimed |= {table.file for table in hub.device_tables.values()}
    names = (f"{name[:_MAX_STEM]}{f'_{count}' if count > 1 else ''}.toml" for count in itertools.count(1))
    paths = (editing.path_of(hub, name) for name in names)
    return next(path for path in paths if not path.exists() and str(path) not in claimed)


def _described(hub: Hub, id: str, draft: StoredDraft) -> DraftInfo:
    return {
        "id": id,
        "by": draft.by,
        "drafter": Actor.parse(draft.by).label,
        "user": draft.user,
        "drafted_at": hub.moment(draft.at),
        "goals": list(draft.tables),
        "note": draft.note,
        "text": draft.text,
    }


def _in_detail(hub: Hub, id: str, draft: StoredDraft, review: _Review) -> DraftDetails:
    return {
        **_described(hub, id, draft),
        "preview": review.preview,
        "cautions": review.cautions,
        "faults": [],
        "mark": review.mark,
    }
