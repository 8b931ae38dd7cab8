"""Adds, finds and removes the channels that alerts are sent to."""

import base64
import secrets
from contextlib import suppress
from typing import Annotated

import msgspec
from django.db import transaction
from django.db.models import QuerySet

from decimal_web.accounts.access import Caller
from decimal_web.errors import Invalid, NotFound
from decimal_web.text import Name, shorten
from evals.alerts.formats import DEFAULT_FORMAT, FORMATS
from evals.alerts.models import Channel, Delivery

MOST_CHANNELS = 20


class NewChannel(msgspec.Struct, kw_only=True):
    url: Annotated[str, msgspec.Meta(max_length=2000)]
    format: Annotated[str, msgspec.Meta(extra_json_schema={"enum": list(FORMATS)})] = DEFAULT_FORMAT
    name: Name | None = None

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise ValueError(f"`format` must be one of: {', '.join(FORMATS)}")


def channels_of(workspace_id: int) -> QuerySet[Channel]:
    return Channel.objects.filter(workspace_id=workspace_id).order_by("id")


def deliveries_of(workspace_id: int) -> QuerySet[Delivery]:
    log = Delivery.objects.filter(channel__workspace_id=workspace_id)
    return log.select_related("channel").defer("body").order_by("-id")


def find_channel(workspace_id: int, channel_id: int) -> Channel:
    channel = channels_of(workspace_id).filter(id=channel_id).first()
    if channel is None:
        raise NotFound(f"There is no channel {channel_id}.")
    return channel


def add_channel(caller: Caller, new: NewChannel) -> Channel:
    from evals.alerts import posting

    url = posting.parse_url(new.url.strip())
    with suppress(posting.Unresolved):  # The name may resolve later, and every attempt checks it again.
        posting.checked_addresses(url)
    signed = FORMATS[new.format].SIGNED
    with transaction.atomic():
        if channels_of(caller.workspace_id).count() >= MOST_CHANNELS:
            raise Invalid(f"A workspace may have {MOST_CHANNELS} channels at most.")
        channel = Channel.objects.create(
            workspace_id=caller.workspace_id,
            name=new.name or shorten(url.host, 100),
            format=new.format,
            url=str(url),
            secret=f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}" if signed else "",
        )
        caller.audit("channel.added", f"{channel.name} ({channel.host})")
    return channel


def remove_channel(caller: Caller, channel_id: int) -> None:
    with transaction.atomic():
        channel = find_channel(caller.workspace_id, channel_id)
        caller.audit("channel.removed", f"{channel.name} ({channel.host})")
        channel.delete()
