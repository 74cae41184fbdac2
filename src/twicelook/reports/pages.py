"""Self-contained HTML pages from the templates beside this module."""

from base64 import b64encode
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from twicelook import __version__


def render_page(template: str, **values: object) -> str:
    """Fill a template. Every value is escaped, and a name that the template lacks is an error."""
    page = _environment().get_template(template).render(version=__version__, **values)
    # File names that are not valid Unicode reach here as lone surrogates, which cannot be saved.
    return page.encode(errors="replace").decode()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("twicelook.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["jpeg_uri"] = lambda data: f"data:image/jpeg;base64,{b64encode(data).decode()}"
    return environment
