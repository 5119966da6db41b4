"""The dashboard. Each page is a shell that its script fills from the JSON API."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import BaseRoute, Mount, Route

from wildspeed_server.pages.assets import Assets


@dataclass(frozen=True)
class Page:
    path: str
    name: str  # of its template and its script
    title: str
    # The page in the menu under which this one belongs, if it is not there itself.
    parent: str | None = None


MENU = (
    Page("/", "overview", "Overview"),
    Page("/cards", "cards", "Add cards"),
    Page("/passages", "passages", "Passages"),
    Page("/review", "review", "Review"),
    Page("/deployments", "deployments", "Deployments"),
    Page("/units", "units", "Units"),
    Page("/calibrate", "calibrate", "Calibrate"),
    Page("/data", "data", "Data"),
)
PAGES = (
    *MENU,
    Page("/density", "density", "Density", parent="overview"),
    Page("/passage", "passage", "Passage", parent="passages"),
    Page("/deployment", "deployment", "Deployment", parent="deployments"),
    Page("/login", "login", "Log in"),
)


def routes() -> list[BaseRoute]:
    templates = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    assets = Assets()
    templates.globals["static"] = f"/static/{assets.content_hash}"

    def endpoint(page: Page) -> Callable[[Request], Awaitable[HTMLResponse]]:
        async def show(request: Request) -> HTMLResponse:
            template = templates.get_template(f"{page.name}.html")
            return HTMLResponse(template.render(page=page, menu=MENU, login=request.state.login))

        return show

    return [*(Route(page.path, endpoint(page)) for page in PAGES), Mount("/static", assets)]
