"""Fetching a photo. A URL may hold secrets, so a message names only its host."""

import socket
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from ipaddress import IPv4Address, IPv6Network, ip_address

import httpx2

from tvp_engine.intake.deadline import within
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.photos.photo import MOST_BYTES, too_big

SECONDS = 30.0
CONNECT_SECONDS = 8.0
MOST_REDIRECTS = 5
HEADERS = {"Accept": "image/*, */*;q=0.5", "Accept-Encoding": "identity", "User-Agent": "tvp-mcp"}
UNICAST, NAT64 = IPv6Network("2000::/3"), IPv6Network("64:ff9b::/96")
BY_HAND = "download the photo and give its path"


def fetch(address: str, *, private: bool) -> bytes:
    too_late = UserError("limit", f"The photo did not arrive in {SECONDS:g} s; {BY_HAND}.")
    deadline = time.monotonic() + SECONDS

    def follow() -> bytes:
        url = httpx2.URL(address)
        for _ in range(MOST_REDIRECTS + 1):
            with _response(url, private) as response:
                if response.has_redirect_location:
                    url = url.join(response.headers["Location"])
                    continue
                if response.status_code != 200:
                    raise UserError("not_found", f"{url.host} answered HTTP {response.status_code}; {BY_HAND}.")
                body, announced = bytearray(), int(response.headers.get("Content-Length", 0))
                for chunk in response.iter_raw() if announced <= MOST_BYTES else ():
                    body += chunk
                    if time.monotonic() > deadline:
                        raise too_late
                    if len(body) > MOST_BYTES:
                        break
                if max(announced, len(body)) > MOST_BYTES:
                    raise too_big(f"The file from {url.host}")
                return bytes(body)
        raise UserError("not_found", f"The URL redirects more than {MOST_REDIRECTS} times; {BY_HAND}.")

    try:
        return within(SECONDS, follow, "Downloading the photo", too_late)
    except (httpx2.InvalidURL, ValueError, OverflowError):
        raise UserError("bad_input", f"The photo's URL is malformed; correct it, or {BY_HAND}.") from None


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv4Address):
        return ip.is_global and not ip.is_multicast
    if ip in NAT64:
        return is_public(str(IPv4Address(ip.packed[-4:])))
    return ip in UNICAST and ip.is_global and not ip.sixtofour


@contextmanager
def _response(url: httpx2.URL, private: bool) -> Iterator[httpx2.Response]:
    """The name is looked up once, and the connection goes to an address that was checked, never through a proxy."""
    if url.scheme not in ("http", "https") or not url.host:
        raise UserError("bad_input", f"Only http and https URLs are fetched; {BY_HAND}.")
    host = url.raw_host.decode()
    try:
        found = dict.fromkeys(str(each[4][0]) for each in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM))
        if not private and not all(map(is_public, found)):
            raise UserError(
                "bad_input", f"{url.host} is a local or private address; {BY_HAND}, or set TVP_PRIVATE_URLS."
            )
        timeout = httpx2.Timeout(SECONDS, connect=CONNECT_SECONDS).as_dict()
        with httpx2.HTTPTransport() as transport:
            for left, ip in zip(reversed(range(len(found))), found, strict=True):
                request = httpx2.Request(
                    "GET",
                    url.copy_with(host=ip),
                    headers={"Host": url.netloc.decode(), **HEADERS},
                    extensions={"sni_hostname": host, "timeout": timeout},
                )
                if url.userinfo:
                    request = next(httpx2.BasicAuth(url.username, url.password).auth_flow(request))
                try:
                    response = transport.handle_request(request)
                    break
                except (httpx2.ConnectError, httpx2.ConnectTimeout):
                    if not left:
                        raise
            with closing(response):
                yield response
    except (OSError, httpx2.TransportError) as error:
        cause = "its certificate is not trusted" if "CERTIFICATE" in str(error) else "the connection failed"
        raise UserError("not_found", f"Nothing came from {url.host} ({cause}); check the URL, or {BY_HAND}.") from None
