"""What every request passes first: the Host check, the token, and the clock for the metrics."""

import hmac
import re
from time import perf_counter

from prometheus_client import Histogram
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from poi_assets.serving.http.options import ServerOptions

MAX_QUERY_BYTES = 32 * 1024
OPEN_PATHS = re.compile(r"/(|health|ready|docs|openapi\.json|static(-offline-docs)?/.*)")
"""The paths that hold no data."""
HOST = re.compile(rb"(?:\[([0-9a-f:.]+)\]|([^:\[\]]+))(?::\d+)?")
HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"strict-origin"),  # the page's address names a user, which a tile host must not see
    (b"cache-control", b"no-store"),
]


def problem(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": detail}, status, headers)


class AccessControl:
    def __init__(self, app: ASGIApp, options: ServerOptions, latency: Histogram) -> None:
        self.app, self.latency = app, latency
        self.token = options.token.encode()
        self.hosts = options.host_names and {name.encode() for name in options.host_names}

    def refusal(self, scope: Scope) -> Response | None:
        headers = dict(scope["headers"])
        host = HOST.fullmatch(headers.get(b"host", b"").lower())
        if self.hosts and not (host and (host[1] or host[2]) in self.hosts):
            return problem(400, "The Host header names another server. Permit a name with --allow-host.")
        if self.token and not OPEN_PATHS.fullmatch(scope["path"]):
            scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(token.strip(), self.token):
                challenge = {"WWW-Authenticate": "Bearer"}
                return problem(401, "Send the API token as `Authorization: Bearer TOKEN`.", challenge)
        # A browser sends a form to any address, and a server without a token would obey it.
        origin = headers.get(b"origin", b"").partition(b"://")[2] if b"origin" in headers else None
        if (
            not self.token
            and scope["path"].endswith("/events")
            and origin not in (None, headers.get(b"host"))
        ):
            return problem(403, "A page of another site may not send events.")
        if len(scope["query_string"]) > MAX_QUERY_BYTES:
            return problem(
                414, f"The query string is over {MAX_QUERY_BYTES:,} bytes. POST the query as JSON."
            )
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status = perf_counter(), 500

        async def answer(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        try:
            await (self.refusal(scope) or self.app)(scope, receive, answer)
        finally:
            # The route's pattern, since the path itself is the client's text.
            route = getattr(scope.get("route"), "path", "other")
            self.latency.labels(route, status).observe(perf_counter() - started)
