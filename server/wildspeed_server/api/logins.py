"""Authentication, by a login's cookie or by HTTP Basic credentials."""

import base64
import threading
import time
from collections import deque
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.requests import Request

from wildspeed import __version__
from wildspeed_server.api.request import ApiRequest, ApiRoute, Backend, doc
from wildspeed_server.store import Store, users
from wildspeed_server.store.users import EDITOR, User

COOKIE = "wildspeed_login"
MAX_FAILURES = 10
FAILURE_MEMORY_S = 60


class Login(Struct, frozen=True):
    login_required: bool
    simulated: bool
    user: str | None = None
    role: Annotated[str | None, doc("`viewer`, `editor`, or null before a login.")] = None
    version: str = __version__
    broker: Annotated[str | None, doc("The address that a new unit would dial.")] = None

    def of(self, user: User | None) -> "Login":
        if not self.login_required:
            return replace(self, role=EDITOR)
        return replace(self, user=user.name if user else None, role=user.role if user else None)


class PasswordChecker:
    """Rate-limits password checks: one at a time, and few failures from one address."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._failures: deque[tuple[float, str]] = deque()
        self._lock = threading.Lock()

    def check(self, request: Request, name: str, password: str) -> User:
        address = request.client.host if request.client else ""
        with self._lock:
            while self._failures and self._failures[0][0] < time.monotonic() - FAILURE_MEMORY_S:
                self._failures.popleft()
            if sum(failed == address for _, failed in self._failures) >= MAX_FAILURES:
                raise HTTPException(429, "Too many wrong passwords. Try again in a minute.")
            if user := users.check_password(self._store, name, password):
                return user
            self._failures.append((time.monotonic(), address))
        raise HTTPException(401, "The name or the password is wrong.")


def identify(request: Request) -> User | None:
    """Return the user whose credentials or cookie the request carries."""
    backend: Backend = request.app.state.backend
    checker: PasswordChecker = request.app.state.passwords
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        try:
            name, _, password = base64.b64decode(credentials).decode().partition(":")
        except ValueError:
            return None
        return checker.check(request, name, password)
    token = request.cookies.get(COOKIE)
    return users.logged_in_user(backend.store, token) if token else None


class Credentials(Struct):
    name: str
    password: str


def _with_broker(call: ApiRequest, login: Login) -> Login:
    return replace(login, broker=call.backend.folder.settings().broker if login.role else None)


def show_login(call: ApiRequest) -> Login:
    """The current user and role."""
    return _with_broker(call, call.request.state.login)


def log_in(call: ApiRequest, body: Credentials) -> Login:
    """Log in, and set a cookie."""
    user = call.request.app.state.passwords.check(call.request, body.name, body.password)
    call.response.set_cookie(
        COOKIE,
        users.log_in(call.store, user),
        max_age=users.LOGIN_LIFE_S,
        httponly=True,
        samesite="lax",
        secure=call.request.url.scheme == "https",
    )
    return _with_broker(call, call.request.state.login.of(user))


def log_out(call: ApiRequest) -> Login:
    """End the cookie's login."""
    if call.request.state.login.user:
        users.log_out(call.store, call.request.cookies.get(COOKIE, ""))
    call.response.delete_cookie(COOKIE)
    return _with_broker(call, call.request.state.login.of(None))


ROUTES = [
    ApiRoute("GET", "/api/session", show_login),
    ApiRoute("POST", "/api/login", log_in),
    ApiRoute("POST", "/api/logout", log_out),
]
