"""The web application: the JSON API of docs/api.md, the pages, and the guard before both."""

from server.api.app import make_app
from server.api.calls import Backend
from server.api.guard import Access

__all__ = ["Access", "Backend", "make_app"]
