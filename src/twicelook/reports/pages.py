"""Self-contained HTML pages from the templates beside this module."""

import shlex
from base64 import b64encode
from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from twicelook import __version__
from twicelook.core.files import as_text
from twicelook.reports.evaluation import tables
from twicelook.reports.evaluation.charts import difference_bar
from twicelook.scoring.record import TITLES


def render_page(template: str, **values: object) -> str:
    """Fill a template. Every value is escaped, and a name that the template lacks is an error."""
    page = environment().get_template(template).render(version=__version__, **values)
    return as_text(page)


@cache
def environment(*packages: str) -> Environment:
    """With the templates of ``packages`` too, which may then use the macros of the reports."""
    made = Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in (*packages, "twicelook.reports")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters["jpeg_uri"] = lambda data: f"data:image/jpeg;base64,{b64encode(data).decode()}"
    made.filters["shell_word"] = shlex.quote
    made.globals |= {"tables": tables, "titles": TITLES, "difference_bar": difference_bar}
    return made
