"""The shell that every self-contained HTML report shares."""

import base64
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

from wildspeed import __version__

if TYPE_CHECKING:
    from jinja2 import Template

_NUMBER_OR_BLANK = re.compile(r"[-+<]?\s*\d|$")


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def render_page(package: str, template: str, /, **context: object) -> str:
    """Render a template from the package's `templates` folder. All text is escaped."""
    return load_page(package, template).render(context)


@cache
def load_page(package: str, template: str) -> "Template":
    from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__name__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(version=__version__, number_columns=_number_columns)
    return environment.get_template(template)


def _number_columns(rows: Sequence[Mapping[str, str]]) -> set[str]:
    return {name for name in rows[0] if all(_NUMBER_OR_BLANK.match(row[name]) for row in rows)}
