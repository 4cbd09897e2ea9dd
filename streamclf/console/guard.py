"""Who may talk to the console: its own pages, under a name that it knows, with a token if there is one."""

from aiohttp import web
from aiohttp.typedefs import Handler

from streamclf.errors import SettingsError
from streamclf.topology.runtime.access import Access, bearer, is_cross_site, presents, refusal
from streamclf.topology.settings import Settings

PROBES = ("/livez", "/readyz", "/metrics")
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


class Guard:
    def __init__(self, settings: Settings) -> None:
        self._access = Access(
            "console", settings.console_host, settings.console_token, settings.console_names
        )
        self._annotators = bearer("annotator_token", settings.annotator_token)
        if self._annotators and self._access.token in (None, self._annotators):
            raise SettingsError(
                "annotator_token limits nobody unless console_token is set too, to another value; "
                "set STREAMCLF_CONSOLE_TOKEN to a long random one"
            )

    def is_operator(self, request: web.Request) -> bool:
        """Of a request that was let in."""
        return not (self._annotators and presents(request, self._annotators))

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        refused = None if request.path in PROBES else self._refuse(request)
        return await handler(request) if refused is None else refused

    def _refuse(self, request: web.Request) -> web.Response | None:
        if not self._access.knows(request.headers.get("Host", "")):
            return refusal(403, "host", "the console does not know this host name; add it to console_names")
        if request.path == "/" and request.method == "GET":
            # A link from elsewhere may open the first page, which holds no data.
            return None
        if is_cross_site(request):
            return refusal(403, "cross_site", "the console answers its own pages only")
        if request.path.startswith("/static/"):
            return None
        if self.is_operator(request) and (refused := self._access.refuse_token(request)) is not None:
            return refused
        if request.method == "POST" and not (
            "Content-Type" in request.headers and request.content_type in _BODY_TYPES
        ):
            return refusal(415, "invalid", f"the Content-Type must be {' or '.join(_BODY_TYPES)}")
        return None


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    response.headers["Cache-Control"] = "no-store" if request.path.startswith("/api/") else "no-cache"
