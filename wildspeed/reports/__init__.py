"""The shell that every self-contained HTML report shares."""

import base64

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from wildspeed import __version__


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def render_page(package: str, template: str, /, **context: object) -> str:
    """Render a template from the package's `templates` folder. All text is escaped."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__name__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render({"version": __version__, **context})
