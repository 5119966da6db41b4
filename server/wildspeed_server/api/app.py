"""The Starlette application: routes, middleware and error handling."""

import itertools
import threading
from collections.abc import AsyncIterator
from concurrent.futures import wait
from contextlib import asynccontextmanager, suppress

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from wildspeed.errors import WildspeedError
from wildspeed_server import pages
from wildspeed_server.api import (
    calibrations,
    cards,
    density,
    downloads,
    edits,
    events,
    logins,
    missed_animals,
    monitoring,
    next_steps,
    openapi,
    passages,
    pictures,
    poles,
    reports,
    species,
    survey,
    units,
    uploads,
)
from wildspeed_server.api.auth_middleware import Access, AuthMiddleware
from wildspeed_server.api.request import Backend, error_response
from wildspeed_server.api.wording import without_options
from wildspeed_server.errors import ConflictError, NotFoundError, StoreUnavailableError
from wildspeed_server.live.filters import Filters
from wildspeed_server.store.survey.history import finish_pending

MODULES = (
    *(logins, survey, density, next_steps, passages, edits, calibrations, poles, units),
    *(pictures, missed_animals, cards, uploads, downloads, reports, species, events, monitoring),
)

EXPECTED_ERRORS = WildspeedError, HTTPException, ClientDisconnect
STATUSES: dict[type[Exception], int] = {
    NotFoundError: 404,
    ConflictError: 409,
    StoreUnavailableError: 503,
}

POLL_S = 1.0
POLLS_BETWEEN_REPAIRS = 60


def make_app(backend: Backend, access: Access) -> Starlette:
    """Return the ASGI application that serves `backend`'s survey under these access rules."""

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        stopping = threading.Event()
        threading.Thread(target=_follow_store, args=[backend, stopping], daemon=True).start()
        threading.Thread(target=backend.recogniser.run, args=[stopping], daemon=True).start()
        with backend.cards.working():
            async with app.state.changes.watching():
                yield
        stopping.set()

    routes = [route for module in MODULES for route in module.ROUTES]
    app = Starlette(
        routes=[*routes, openapi.document_route(routes), *pages.routes()],
        middleware=[Middleware(AuthMiddleware, access, simulated=backend.simulation is not None)],
        exception_handlers=dict.fromkeys(EXPECTED_ERRORS, _error_answer),
        lifespan=lifespan,
    )
    app.state.backend = backend
    app.state.passwords = logins.PasswordChecker(backend.store)
    app.state.changes = events.ChangeFeed(backend)
    return app


def _follow_store(backend: Backend, stopping: threading.Event) -> None:
    """Keep the read model current, so that no request waits for a large survey to load."""
    wait([backend.fitter.fresh(Filters()).rows])
    backend.on_loaded()
    for poll in itertools.count():
        # Whoever asks for a page is told of an outage.
        with suppress(WildspeedError):
            backend.read_model.current()
            if poll % POLLS_BETWEEN_REPAIRS == 0:
                backend.cards.sweep_uploads()
                finish_pending(backend.store)
        if stopping.wait(POLL_S):
            return


async def _error_answer(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return error_response(error.detail, error.status_code)
    return error_response(without_options(str(error)), STATUSES.get(type(error), 400))
