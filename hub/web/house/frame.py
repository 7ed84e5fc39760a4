"""The pieces that every page has: the count on the Home tab, and the Pause button."""

from hub.control.authoring import drafts
from hub.control.goals import alerts, approvals
from hub.web.pieces import ATTENTION, MODE, Canvas, Piece, goal_topic


async def count(canvas: Canvas) -> str:
    """Draw the number of alerts, approvals and drafts that wait for this person."""
    hub = canvas.hub
    raised = (await alerts.alerts(hub))["alerts"] if canvas.may("alerts.ack") else []
    asked = (await approvals.approvals(hub))["approvals"] if canvas.may("approvals.approve") else []
    waiting = [alert["goal"] for alert in raised] + [approval["goal"] for approval in asked]
    drafted = (await drafts.drafts(hub))["drafts"] if canvas.may("drafts.accept") else []
    canvas.follow((ATTENTION, *map(goal_topic, waiting)))
    return await canvas.render("house/count.html", count=len(waiting) + len(drafted))


async def pause(canvas: Canvas) -> str:
    mode = canvas.hub.modes.mode
    canvas.follow((MODE,))
    return await canvas.render("house/pause.html", stopped=mode.name == "paused", paused=mode.pause is not None)


COUNT = Piece("count", count)
PAUSE = Piece("pause", pause)
