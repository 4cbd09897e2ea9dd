"""What the console and `serve` check: the host's name, the calling site, a token and the size."""

import hashlib
import hmac
import re
import socket
from collections.abc import Callable, Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

from aiohttp import web
from pydantic import SecretStr

from streamclf.documents.limits import too_large
from streamclf.errors import SettingsError

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::[0-9]{1,5})?")


def refusal(status: int, code: str, message: str, **more: object) -> web.Response:
    """`code` is for programs, and for pages to put into their reader's language."""
    return web.json_response({"code": code, "message": message, **more}, status=status)


class Access:
    """For the server that `service` starts on `host`. Beyond loopback it must have a token."""

    def __init__(self, service: str, host: str, token: SecretStr | None, names: Iterable[str] = ()) -> None:
        self._service, host = service, host.lower()
        address = _address(host)
        self._local = address.is_loopback if address else host == "localhost"
        self._names = {"localhost", *(name.lower() for name in names)}
        if not self._local:
            self._names |= {host, socket.gethostname().lower()}
        self.token = bearer(f"{service}_token", token)
        if not (self.token or self._local):
            raise SettingsError(
                f"on {host or 'every address'} other machines can reach `streamclf {service}`, so it needs a "
                f"token; set STREAMCLF_{service.upper()}_TOKEN to a long random one"
            )
        self.knows = lru_cache(64)(self._knows)

    def refuse_token(self, request: web.BaseRequest) -> web.Response | None:
        if not self.token or presents(request, self.token):
            return None
        response = refusal(401, "token", f"send the {self._service}_token as `Authorization: Bearer TOKEN`")
        response.headers["WWW-Authenticate"] = "Bearer"
        return response

    def _knows(self, host: str) -> bool:
        """A stranger can point a name of theirs at this machine, but not an address."""
        if not (match := _HOST.fullmatch(host.lower())):
            return False
        name = (match[1] or match[2]).removesuffix(".")
        address = _address(name)
        return name in self._names or (address is not None and (address.is_loopback or not self._local))


def bearer(setting: str, token: SecretStr | None) -> bytes | None:
    """What `presents` compares."""
    secret = token.get_secret_value().strip() if token else ""
    if not (secret.isascii() and secret.isprintable()):
        raise SettingsError(f"{setting} travels in an HTTP header, so it must be printable ASCII")
    return _digest(f"Bearer {secret}") if secret else None


def presents(request: web.BaseRequest, token: bytes) -> bool:
    return hmac.compare_digest(token, _digest(request.headers.get("Authorization", "")))


def is_cross_site(request: web.BaseRequest) -> bool:
    """Whether a browser sent it for another site's page."""
    headers = request.headers
    if site := headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    origin = headers.get("Origin")
    return origin is not None and origin.lower().partition("://")[2] != headers.get("Host", "").lower()


async def read_body(
    request: web.BaseRequest, most: int, grown: Callable[[int], None] = lambda _: None
) -> bytes:
    """`grown` is told the size so far."""
    parts, size = [], request.content_length or 0
    if size <= most:
        size = 0
        async for part in request.content.iter_any():
            parts.append(part)
            if (size := size + len(part)) > most:
                break
            grown(size)
    if size > most:
        raise too_large("the upload", most)
    return b"".join(parts)


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def _digest(text: str) -> bytes:
    # Digests are of one length, so the comparison does not give the token's away.
    return hashlib.sha256(text.encode(errors="replace")).digest()
