"""Putting the routes together."""

import logging
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response

from server import pages
from server.api import (
    calibrations,
    downloads,
    edits,
    events,
    monitoring,
    passages,
    sessions,
    survey,
    units,
)
from server.api.calls import Backend, error_response
from server.api.guard import Access, Guard
from server.errors import NotFoundError, StoreUnavailableError
from server.store.history import finish_pending
from wildspeed.errors import WildspeedError

PARTS = (calibrations, downloads, edits, events, monitoring, passages, sessions, survey, units)

STATUSES: dict[type[Exception], int] = {NotFoundError: 404, StoreUnavailableError: 503}

logger = logging.getLogger(__name__)


def make_app(backend: Backend, access: Access) -> Starlette:
    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        threading.Thread(target=_warm_up, args=[backend], daemon=True).start()
        async with app.state.changes.watching():
            yield

    app = Starlette(
        routes=[*(route for part in PARTS for route in part.ROUTES), *pages.routes()],
        middleware=[Middleware(Guard, access, simulated=backend.simulation is not None)],
        exception_handlers={WildspeedError: _explain, HTTPException: _explain},
        lifespan=lifespan,
    )
    app.state.backend = backend
    app.state.passwords = sessions.PasswordChecker(backend.store)
    app.state.changes = events.Changes(backend)
    return app


def _warm_up(backend: Backend) -> None:
    """So that the first visitor to a large survey need not wait for it to load."""
    try:
        finish_pending(backend.store)
        backend.fitter.warm_up()
    except WildspeedError as error:
        logger.warning("%s", error)


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return error_response(error.detail, error.status_code)
    return error_response(str(error), STATUSES.get(type(error), 400))
