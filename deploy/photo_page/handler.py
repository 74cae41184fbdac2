"""The routes. A photo lives in memory for one request; neither it nor its name is written or logged."""

import logging
from pathlib import Path

from deploy.photo_page.answers import answer
from deploy.photo_page.events import Refusal, Request, Response, as_json, respond
from twicelook import __version__
from twicelook.photos.checker import PhotoChecker
from twicelook.photos.markets import market_names

SITE = Path(__file__).with_name("site")
PAGE, SAMPLES = "index.html", "samples"
_LONGEST_NAME = 200
_log = logging.getLogger(__name__)


class Handler:
    """``site`` is the folder that ``deploy.site_files.write_site`` filled."""

    def __init__(self, site: Path) -> None:
        self._site = site
        self._routes = {
            "/": ("GET", self._page),
            "/api/health": ("GET", lambda _: as_json({"status": "ok", "version": __version__})),
            "/api/check": ("POST", self._check),
        }

    def __call__(self, event: object, context: object = None) -> Response:
        try:
            request = Request.of(event)
            if request.path not in self._routes:
                raise Refusal(404, "There is nothing at this address.")
            method, route = self._routes[request.path]
            if (request.method, method) == ("HEAD", "GET"):
                return route(request) | {"body": ""}
            if request.method != method:
                raise Refusal(405, f"This address takes {method}.", allow=method)
            return route(request)
        except Refusal as refusal:
            return refusal.response
        except Exception:  # left to Lambda, it would be a bare 502 that the page cannot explain
            _log.exception("The request failed")
            return as_json({"detail": "Twicelook failed on this photo. The fault is ours, not yours."}, 500)

    def _page(self, _: Request) -> Response:
        page = (self._site / PAGE).read_text("utf-8")
        return respond(page, "text/html; charset=utf-8", 200, **{"cache-control": "max-age=600"})

    def _check(self, request: Request) -> Response:
        # By name only: load_market would also open a path.
        if (wanted := request.query.get("market", "general").lower()) not in market_names():
            raise Refusal(400, f"The market must be one of {', '.join(market_names())}.")
        if "sample" in request.query:
            samples = {path.stem: path for path in sorted((self._site / SAMPLES).iterdir())}
            if not (sample := samples.get(request.query["sample"])):
                raise Refusal(400, f"The sample must be one of {', '.join(samples)}.")
            name, data = sample.name, sample.read_bytes()
        else:
            name, data = request.query.get("name", "photo")[:_LONGEST_NAME], request.photo()
        # The weights are fetched only once a photo asks for them, so photos on white never wait.
        checker = PhotoChecker(wanted)
        checked = checker.check_file(data, name)
        if (result := checked.record).lacked_models:
            _log.error("%s", " ".join(note.message for note in result.notes))
            raise Refusal(503, "The networks that this photo needs could not be loaded. Try later.")
        _log.info("Checked", extra={"market": wanted, "verdict": result.verdict, "seconds": result.seconds})
        for reason in result.reasons:
            if reason.code == "heic_extra_missing":  # a visitor cannot install the extra
                reason.message = "This page cannot read HEIC. Export the photo as a JPEG."
        return answer(checked, checker)


handle = Handler(SITE)
