"""Finds a row by its public id."""

import re

from django.db.models import Model, QuerySet

from decimal_web.errors import Invalid, NotFound


def find_by_id[M: Model](rows: QuerySet[M], noun: str, public_id: str) -> M:
    """By its `uid`, with or without dashes, or by the id's beginning, which is all that the client's lists print."""
    digits = public_id.replace("-", "").lower()
    bounds = (digits.ljust(32, "0"), digits.ljust(32, "f"))
    found = list(rows.filter(uid__range=bounds)[:2]) if re.fullmatch("[0-9a-f]{8,32}", digits) else []
    if not found:
        raise NotFound(f"There is no {noun} {public_id}.")
    if len(found) > 1:
        raise Invalid(f"Several {noun}s' ids begin with {public_id}. Give more of the id.")
    return found[0]
