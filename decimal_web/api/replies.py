"""Shapes that many endpoints share."""

from typing import Annotated

import msgspec

Limit = Annotated[int, msgspec.Meta(ge=1, le=1000)]
Offset = Annotated[int, msgspec.Meta(ge=0, le=1_000_000)]


class Slice(msgspec.Struct):
    limit: Limit = 100
    offset: Offset = 0


class Done(msgspec.Struct):
    """The client cannot read an empty reply."""

    status: str = "ok"
