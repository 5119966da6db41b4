"""The OpenAPI 3.1 document, made from the routes' annotations and docstrings."""

import inspect
from collections.abc import Sequence
from typing import Any

import msgspec

from wildspeed import __version__
from wildspeed_server.api.auth_middleware import OPEN_PATHS
from wildspeed_server.api.logins import COOKIE
from wildspeed_server.api.request import JSON, ApiRequest, ApiRoute, Failure

Schema = dict[str, Any]


def document_route(routes: Sequence[ApiRoute]) -> ApiRoute:
    """Return the route that serves the description of `routes`."""

    def show_openapi(_: ApiRequest) -> Schema:
        """This document."""
        return openapi_document([*routes, route])

    route = ApiRoute("GET", "/api/openapi.json", show_openapi)
    return route


def openapi_document(routes: Sequence[ApiRoute]) -> Schema:
    """Return the description of these routes, ready to be written as JSON."""
    types = [Failure, *(route.body_type for route in routes if route.body_type)]
    types += [route.answer_type for route in routes if not route.media_type]
    found, components = msgspec.json.schema_components(
        types, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(types, found, strict=True))
    paths: dict[str, Schema] = {}
    for route in routes:
        paths.setdefault(route.path_format, {})[route.method.lower()] = _operation(route, schemas)
    logins = {
        "cookie": {"type": "apiKey", "in": "cookie", "name": COOKIE},
        "basic": {"type": "http", "scheme": "basic"},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "wildspeed", "version": __version__},
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": logins},
        # A survey with no users needs no login.
        "security": [{}, *({name: []} for name in logins)],
    }


def _operation(route: ApiRoute, schemas: dict[Any, Schema]) -> Schema:
    summary, _, description = inspect.cleandoc(route.handler.__doc__ or "").partition("\n\n")
    text = {"schema": {"type": "string"}}
    answer = {} if route.media_type else {"schema": schemas[route.answer_type]}
    failure = {"schema": schemas[Failure]}
    operation: Schema = {
        "operationId": route.name,
        "tags": [route.handler.__module__.rpartition(".")[2]],
        "summary": summary,
        "description": description,
        "parameters": [
            *({"name": n, "in": "path", "required": True, **text} for n in route.param_convertors),
            *({"name": n, "in": "query", "description": d, **text} for n, d in route.query.items()),
        ],
        "responses": {
            "200": {"description": summary, "content": {route.media_type or JSON: answer}},
            "default": {"description": "An error.", "content": {JSON: failure}},
        },
    }
    if route.method != "GET":
        body = {"schema": schemas[route.body_type]} if route.body_type else {}
        operation["requestBody"] = {"required": True, "content": {route.request_media_type: body}}
    if route.path in OPEN_PATHS:
        operation["security"] = []
    return operation
