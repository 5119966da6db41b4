"""The dashboard. Each page is a shell that its script fills from the JSON API."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles


@dataclass(frozen=True)
class Page:
    path: str
    name: str  # of its template and its script
    title: str


PAGES = (Page("/", "overview", "Overview"),)


def routes(simulated: bool = False) -> list[BaseRoute]:
    templates = Environment(
        loader=PackageLoader(__name__), autoescape=True, undefined=StrictUndefined
    )

    def endpoint(page: Page) -> Callable[[Request], Awaitable[HTMLResponse]]:
        async def show(_: Request) -> HTMLResponse:
            template = templates.get_template(f"{page.name}.html")
            return HTMLResponse(template.render(page=page, simulated=simulated))

        return show

    static = StaticFiles(directory=Path(__file__).parent / "static")
    return [*(Route(page.path, endpoint(page)) for page in PAGES), Mount("/static", static)]
