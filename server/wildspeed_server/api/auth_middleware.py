"""Middleware that checks each request's Host, Origin and role, and sets security headers."""

import ipaddress
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wildspeed_server.addresses import is_loopback
from wildspeed_server.api.logins import Login, identify
from wildspeed_server.api.request import FILE, JSON, error_response
from wildspeed_server.errors import StoreUnavailableError
from wildspeed_server.store.users import EDITOR, list_users

OPEN_PATHS = {"/health", "/login", "/api/session", "/api/login", "/api/logout"}

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; "
        "frame-ancestors 'none'; base-uri 'none'; form-action 'self'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Access:
    # If not, a login is needed all the same once the survey has a user.
    login_required: bool
    # Beside loopback's. Any other name may be a stranger's, pointed at this address.
    host_names: frozenset[str]

    def allows_host(self, header: str) -> bool:
        try:
            host = urlsplit(f"//{header}").hostname or ""
            if not (is_loopback(host) or host in self.host_names):
                ipaddress.ip_address(host)
                return self.login_required
        except ValueError:
            return False
        return True


class AuthMiddleware:
    def __init__(self, app: ASGIApp, access: Access, simulated: bool) -> None:
        self._app = app
        self._access = access
        self._simulated = simulated

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS)
                headers.setdefault("Cache-Control", "private, no-cache")
            await send(message)

        try:
            refusal = await self._check(Request(scope))
        except HTTPException as error:
            refusal = error_response(error.detail, error.status_code)
        except StoreUnavailableError:
            refusal = error_response("The database cannot be used. See the server's log.", 503)
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _login(self, request: Request) -> Login:
        store = request.app.state.backend.store
        required = self._access.login_required or bool(list_users(store))
        return Login(required, self._simulated).of(identify(request) if required else None)

    async def _check(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._access.allows_host(host):
            raise HTTPException(
                403, "This is not one of the server's names. See `serve --public-name`."
            )
        if origin is not None and origin.lower() not in (
            f"http://{host}".lower(),
            f"https://{host}".lower(),
        ):
            raise HTTPException(403, "Another site's page may not use this server.")
        writes = request.method not in ("GET", "HEAD")
        # No other site's form or script can send these types without the browser asking first.
        if writes and not request.headers.get("content-type", "").startswith((JSON, FILE)):
            raise HTTPException(415, "Send JSON, with `Content-Type: application/json`.")

        path = request.scope["path"]
        if path.startswith("/static/") or path == "/health":
            return None
        request.state.login = login = await run_in_threadpool(self._login, request)
        if path in OPEN_PATHS:
            return None
        if login.role is None:
            if path.startswith(("/api/", "/metrics")):
                raise HTTPException(401, "Log in first.")
            wanted = f"{path}?{request.url.query}".rstrip("?")
            return RedirectResponse(f"/login?next={quote(wanted, safe='')}", 303)
        if writes and login.role != EDITOR:
            raise HTTPException(403, "Only an editor can change the survey.")
        return None
