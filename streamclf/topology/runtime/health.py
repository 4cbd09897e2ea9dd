"""The pages that an orchestrator and Prometheus ask of every service."""

from collections.abc import Callable

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from streamclf.errors import SettingsError

Check = Callable[[], str | None]
"""Returns what is wrong, or None."""


def health_routes(live: Check, ready: Check, registry: CollectorRegistry) -> list[web.RouteDef]:
    def probe(path: str, check: Check) -> web.RouteDef:
        async def answer(_: web.Request) -> web.Response:
            problem = check()
            return web.Response(text=f"{problem or 'ok'}\n", status=503 if problem else 200)

        return web.get(path, answer)

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    return [probe("/livez", live), probe("/readyz", ready), web.get("/metrics", metrics)]


async def listen(
    application: web.Application, host: str, port: int, grace: float = 1
) -> tuple[web.AppRunner, str]:
    """Start serving, and return the runner and its URL. Port 0 picks a free one.

    On a stop, the requests under way get `grace` seconds.
    """
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=grace)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
    except OSError as error:
        await runner.cleanup()
        raise SettingsError(
            f"cannot listen on {host}:{port}: {error.strerror}; choose another port"
        ) from None
    return runner, f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
