"""Long lists go in sheets, so that a page's size does not follow the size of the house."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from hub.web.request_context import RequestContext

_T = TypeVar("_T")


@dataclass(frozen=True)
class ListPage(Generic[_T]):
    items: Sequence[_T]
    number: int
    count: int
    previous: str | None
    next: str | None


def sheet_of(ctx: RequestContext, items: Sequence[_T], size: int) -> ListPage[_T]:
    count = max(1, -(-len(items) // size))
    number = min(max(1, ctx.asked_number("page") or 1), count)
    previous, following = (
        str(ctx.request.rel_url.update_query(page=neighbour)) if 1 <= neighbour <= count else None
        for neighbour in (number - 1, number + 1)
    )
    return ListPage(items[(number - 1) * size : number * size], number, count, previous, following)
