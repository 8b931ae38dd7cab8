"""Posts to an address that an admin typed, without letting it reach the server's own network."""

import re
import socket
import ssl
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple

import httpx
from django.conf import settings

from decimal_web.errors import Invalid

TIMEOUT_SECONDS = 10
_HOST = re.compile(rb"[\w.:-]{1,253}")
_NAT64, _GLOBAL_UNICAST = ip_network("64:ff9b::/96"), ip_network("2000::/3")


class Unresolved(Invalid):
    pass


class Outcome(NamedTuple):
    delivered: bool
    text: str


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast
    carried = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address.sixtofour
    return is_public(carried) if carried else address.is_global and address in _GLOBAL_UNICAST


def parse_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        usable = url.scheme in ("http", "https") and _HOST.fullmatch(url.raw_host) and 0 < (url.port or 1) < 2**16
    except httpx.InvalidURL, UnicodeError:
        usable = False
    if not usable or any(character.isspace() for character in text):
        raise Invalid("`url` must be an http:// or https:// address.")
    if url.userinfo:
        raise Invalid("`url` must not hold a user name or password. Check the message's signature instead.")
    return url


def checked_addresses(url: httpx.URL) -> list[str]:
    """Every address of the host. One private address among them refuses it."""
    try:
        found = socket.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    except OSError:
        raise Unresolved(f"The name {url.host} could not be resolved.") from None
    addresses = list(dict.fromkeys(str(address[0]) for *_, address in found))
    if not settings.ALLOW_PRIVATE_WEBHOOKS and not all(is_public(ip_address(address)) for address in addresses):
        raise Invalid(
            f"`url` leads to a private address ({url.host}). The operator can allow those with "
            "DECIMAL_ALLOW_PRIVATE_WEBHOOKS=true."
        )
    return addresses


def post(url_text: str, body: str, headers: dict[str, str]) -> Outcome:
    url = parse_url(url_text)
    try:
        *others, last = checked_addresses(url)
    except Invalid as refusal:
        return Outcome(False, str(refusal))
    try:
        for address in others:
            try:
                return _post_to(address, url, body, headers)
            except httpx.ConnectError, httpx.ConnectTimeout:
                continue
        return _post_to(last, url, body, headers)
    except httpx.TimeoutException:
        return Outcome(False, f"No reply within {TIMEOUT_SECONDS} seconds.")
    except httpx.ConnectError as error:
        return Outcome(False, f"Could not connect: {error}")
    except httpx.HTTPError:
        return Outcome(False, "The connection broke, or the reply was not HTTP.")


def _post_to(address: str, url: httpx.URL, body: str, headers: dict[str, str]) -> Outcome:
    """To the address that was checked: a second look-up could be given another answer.

    A bare transport follows no redirect, uses no proxy, and logs no address. The reply's body is never read.
    """
    request = httpx.Request(
        "POST",
        url.copy_with(host=address),
        content=body,
        headers={"Host": url.netloc.decode(), "Content-Type": "application/json", "User-Agent": "decimal-web"}
        | headers,
        extensions={"sni_hostname": url.raw_host.decode(), "timeout": httpx.Timeout(TIMEOUT_SECONDS).as_dict()},
    )
    with httpx.HTTPTransport(verify=ssl.create_default_context() if url.scheme == "https" else False) as transport:
        reply = transport.handle_request(request)
    redirect = " Redirects are not followed." if reply.is_redirect else ""
    return Outcome(reply.is_success, f"HTTP {reply.status_code}.{redirect}")
