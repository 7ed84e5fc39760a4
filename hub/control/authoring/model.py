"""The operations that draft a goal from words, and that test a model. Their code is loaded on first use."""

from dataclasses import replace
from typing import cast

from hub.actors import OWNER, Actor
from hub.control.hub import Hub
from hub.control.results.authoring import CanaryResult, DraftedGoal, QuestionBack, SetupResult

ANSWER_WITHIN = 280.0  # the command line waits a little longer, and then takes the hub for gone


async def ask(hub: Hub, request: str, answers: dict[str, str] | None = None) -> DraftedGoal | QuestionBack:
    """Drafts and previews a goal from the owner's words, or asks back. Nothing is saved or activated."""
    from hub.control.authoring.drafting import draft

    return await draft(hub, request, answers or {}, ANSWER_WITHIN)


async def accept(hub: Hub, file: str, text: str, mark: str, *, actor: Actor = OWNER) -> SetupResult:
    """The owner's yes to a draft, with its own `file`, `text` and `mark`: it is saved in `goals/` and activated."""
    from hub.control.authoring import editing

    return await editing.activate(hub, file, text, mark, actor=actor)


async def canary(hub: Hub) -> CanaryResult:
    """Puts one fixed question to the model. It holds nothing about the house."""
    from hub.brains.model import calls, canary, settings

    endpoint = settings.endpoint_of(hub.settings, hub.directory)
    endpoint = replace(endpoint, timeout=min(endpoint.timeout, ANSWER_WITHIN))
    answer = await canary.sing(endpoint, lambda call: calls.record(hub.journal, "a test question", None, call))
    return cast(CanaryResult, answer)
