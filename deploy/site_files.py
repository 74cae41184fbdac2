"""The page and its samples, made once at build time.

The page is one file, with the workspace's styles and viewer inside it. Every further request would be
one more invocation, one more possible cold start, and one more count towards the alarm.
"""

import hashlib
import re
from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

import twicelook
from deploy.photo_page.answers import data_uri
from deploy.photo_page.events import LARGEST_PHOTO
from deploy.photo_page.handler import PAGE, SAMPLES
from twicelook.core.arrays import shrink
from twicelook.demo.photos import write_photos
from twicelook.media import encode_jpeg, read_image
from twicelook.photos.markets import Market, load_market, market_names
from twicelook.photos.rules import ProductPixels, Size
from twicelook.photos.tips import how_to_shoot

_OWN = Path(__file__).with_name("browser")
_PRODUCT = Path(twicelook.__file__).parent
_STATIC = _PRODUCT / "web" / "static"
# The browser cannot tell how large the product is, so it allows for one that spans a quarter of the frame.
_FRAME_PER_PRODUCT = 4


def write_site(folder: Path) -> None:
    write_photos(folder / SAMPLES)
    markets = [load_market(name) for name in market_names()]
    script = _script()
    templates = Environment(loader=FileSystemLoader(_OWN), autoescape=True, undefined=StrictUndefined)
    page = templates.get_template("page.html").render(
        version=twicelook.__version__,
        style=_text(_PRODUCT / "reports" / "templates" / "theme.css") + _text(_STATIC / "app.css"),
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        icon=f"data:image/svg+xml;base64,{b64encode((_STATIC / 'icon.svg').read_bytes()).decode()}",
        largest=LARGEST_PHOTO,
        markets=[(market, how_to_shoot(market), least_sides(market)) for market in markets],
        samples={
            path.stem: data_uri(encode_jpeg(shrink(read_image(path).pixels, 360), 80))
            for path in sorted((folder / SAMPLES).iterdir())
        },
    )
    (folder / PAGE).write_text(page, "utf-8")


def least_sides(market: Market) -> dict[str, int]:
    """What a smaller copy must keep, by the kind of side. Advised sizes count too."""
    product = max((rule.min for rule in market.every(ProductPixels)), default=1)
    least = {"shortest": product * _FRAME_PER_PRODUCT}
    for rule in market.every(Size):
        least[rule.side] = max(least.get(rule.side, 0), rule.min)
    return least


def _script() -> str:
    """Modules that export share one scope. The others get a block each, so that their names cannot clash."""
    paths = (
        _STATIC / "api.js",
        _OWN / "notices.js",
        _OWN / "copies.js",
        _OWN / "result.js",
        _STATIC / "viewer.js",
        _OWN / "page.js",
    )
    modules = [re.sub(r"(?m)^import .*\n", "", _text(path)) for path in paths]
    return "\n".join(module if "\nexport " in module else f"{{\n{module}}}" for module in modules)


def _text(path: Path) -> str:
    return path.read_text("utf-8")
