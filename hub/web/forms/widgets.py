"""The tables and functions that the forms' templates use."""

from hub.sentences.language import WEEKDAYS
from hub.web.forms import levels, remote, value, week, when
from hub.web.forms.things import DAYS, TEXT, TIME

CONTEXT = {
    "TIME": TIME,
    "DAYS": DAYS,
    "TEXT": TEXT,
    "WEEKDAYS": WEEKDAYS,
    "COMPARISONS": when.COMPARISONS,
    "JOBS": remote.JOBS,
    "KINDS": value.KINDS,
    "ends_of": when.ends,
    "picture_of": week.picture,
    "unit_of": levels.unit_of,
}
