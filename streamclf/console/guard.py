"""Who may talk to the console: its own pages, under a name that it knows, with the token if there is one."""

import hashlib
import hmac
import re
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address

from aiohttp import web
from aiohttp.typedefs import Handler

from streamclf.errors import SettingsError
from streamclf.topology.settings import Settings

PROBES = ("/livez", "/readyz", "/metrics")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::[0-9]{1,5})?")
# A form on another site can post neither type.
_BODY_TYPES = ("application/json", "application/octet-stream")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def refusal(status: int, code: str, message: str) -> web.Response:
    """The pages put `code` into their reader's language."""
    return web.json_response({"code": code, "message": message}, status=status)


class Guard:
    def __init__(self, settings: Settings) -> None:
        host = settings.console_host.lower()
        address = _address(host)
        self._local = address.is_loopback if address else host == "localhost"
        self._names = {"localhost", *(name.lower() for name in settings.console_names)}
        if not self._local:
            self._names |= {host, socket.gethostname().lower()}
        token = settings.console_token.get_secret_value().strip() if settings.console_token else ""
        if not (token or self._local):
            raise SettingsError(
                f"on {host or 'every address'} other machines can reach the console, so it needs a token; "
                "set STREAMCLF_CONSOLE_TOKEN to a long random one"
            )
        if not (token.isascii() and token.isprintable()):
            raise SettingsError("console_token travels in an HTTP header, so it must be printable ASCII")
        self._token = _digest(f"Bearer {token}") if token else None

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        refused = None if request.path in PROBES else self._refuse(request)
        return await handler(request) if refused is None else refused

    def _refuse(self, request: web.Request) -> web.Response | None:
        headers = request.headers
        host = headers.get("Host", "").lower()
        if not self._knows(host):
            return refusal(403, "host", "the console does not know this host name; add it to console_names")
        if request.path == "/" and request.method == "GET":
            # A link from elsewhere may open the first page, which holds no data.
            return None
        site, origin = headers.get("Sec-Fetch-Site"), headers.get("Origin")
        own_origin = origin is None or origin.lower().partition("://")[2] == host
        if not (site in ("same-origin", "none") if site else own_origin):
            return refusal(403, "cross_site", "the console answers its own pages only")
        if request.path.startswith("/static/"):
            return None
        if self._token and not hmac.compare_digest(self._token, _digest(headers.get("Authorization", ""))):
            response = refusal(401, "token", "send the console's token as `Authorization: Bearer TOKEN`")
            response.headers["WWW-Authenticate"] = "Bearer"
            return response
        if request.method == "POST" and not (
            "Content-Type" in headers and request.content_type in _BODY_TYPES
        ):
            return refusal(415, "invalid", f"the Content-Type must be {' or '.join(_BODY_TYPES)}")
        return None

    def _knows(self, host: str) -> bool:
        """A stranger can point a name of theirs at this machine, but not an address."""
        if not (match := _HOST.fullmatch(host)):
            return False
        name = (match[1] or match[2]).removesuffix(".")
        address = _address(name)
        return name in self._names or (address is not None and (address.is_loopback or not self._local))


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    response.headers["Cache-Control"] = "no-store" if request.path.startswith("/api/") else "no-cache"


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def _digest(text: str) -> bytes:
    # Digests are of one length, so the comparison does not give the token's away.
    return hashlib.sha256(text.encode(errors="replace")).digest()
