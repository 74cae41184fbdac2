"""The photo engine. It writes no file."""

import hashlib
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from twicelook.agent import Planner
from twicelook.agent.bedrock import planner_named
from twicelook.core.arrays import Mask
from twicelook.core.errors import ImageError
from twicelook.core.files import PathLike, as_path
from twicelook.core.hardware import on_own_hardware
from twicelook.core.memo import Memo
from twicelook.cutout.location import ProductLocation
from twicelook.media.images import ImageLike, load_picture, name_of
from twicelook.models.networks import Networks
from twicelook.models.rembg import RembgModel, model_file
from twicelook.models.runtime import usable_hardware
from twicelook.photos.checked import CheckedPhoto
from twicelook.photos.judging.analysis import PhotoAnalysis
from twicelook.photos.judging.assessment import assess
from twicelook.photos.judging.close_look import with_close_look, with_outline
from twicelook.photos.markets import Market, load_market
from twicelook.photos.pipeline import AnalysedPhoto, Pipeline
from twicelook.photos.records import Code, Overrule, Reason, Role, unreadable
from twicelook.photos.style import Style, load_style
from twicelook.photos.target import Target, refuse_forbidden

_NOT_WHOLE = frozenset({Code.NO_PRODUCT, Code.CUT_OFF, Code.SCENE, Code.CLOSE_UP, Code.ARTWORK, Code.HAND})


class PhotoChecker:
    """Checks and fixes listing photos in memory. The networks are loaded once, when first needed.

    Args:
        market: A market's name, or the path of a profile.
        style: The look: a TOML file, or a mapping such as ``{"size": 1600, "shadow": "soft"}``.
        cut_out: Put every view of the whole product on white, even where the market does not ask for it.
        keep_colours: Correct no colour cast, and match no view to another.
        cut_out_model: ``birefnet-lite``, or an ONNX file of the kind that rembg runs.
        verify: If False, every fix is kept unjudged.
        planner: ``rules``, ``bedrock`` or ``bedrock:MODEL_ID``.
        device: What runs the networks, as for ``--device``.
        threads: How many cores the networks may use for one photo. The default is all, up to eight.
        networks: Other networks than the default ones.
        download: Whether missing weights are downloaded when a photo first needs them.

    Example:
        >>> checker = PhotoChecker(market="amazon")
        >>> result = checker.check("mug.jpg")
        >>> result.verdict, [reason.code for reason in result.reasons]
        ('fixed', ['background', 'framing'])
    """

    def __init__(
        self,
        market: PathLike | Market = "general",
        *,
        style: PathLike | Mapping[str, Any] | Style | None = None,
        cut_out: bool = False,
        keep_colours: bool = False,
        cut_out_model: PathLike | None = None,
        verify: bool = True,
        planner: str | Planner = "rules",
        device: str | None = None,
        threads: int | None = None,
        networks: Networks | None = None,
        download: bool = True,
    ) -> None:
        self.hardware = usable_hardware(device, threads)
        self.market = market if isinstance(market, Market) else load_market(market)
        self.style, self.cut_out, self.keep_colours = load_style(style), cut_out, keep_colours
        refuse_forbidden(self.style, self.market)
        self.planner = planner_named(planner) if isinstance(planner, str) else planner
        self.networks, self.verify, self.download = networks or Networks.default(), verify, download
        if path := as_path(cut_out_model):
            with self.hardware.in_use():
                self.networks = replace(self.networks, cut_out=RembgModel.open(model_file(path)))

    @on_own_hardware
    def analyse(
        self, image: ImageLike, name: str | None = None, known: ProductLocation | None = None
    ) -> AnalysedPhoto:
        """Do what does not depend on the market.

        The arguments are those of ``check``. ``known`` is what an earlier analysis of this picture found.
        """
        picture, data = load_picture(image, may_halve=True)
        name = name_of(image) if name is None else name
        analysis = PhotoAnalysis.of(picture.pixels, self.networks, picture.alpha, self.download, known)
        return AnalysedPhoto(name, picture, data, analysis, Memo())

    @on_own_hardware
    def check(
        self,
        image: ImageLike | AnalysedPhoto,
        name: str | None = None,
        *,
        role: Role = "main",
        like: CheckedPhoto | bytes = b"",
        outline: Mask | None = None,
        overrule: Overrule | None = None,
        accept: bool = False,
        keep_colours: bool = False,
    ) -> CheckedPhoto:
        """Check one photo, and fix what can be fixed.

        Args:
            image: A path, a file's bytes, a PIL image, an RGB array, or what ``analyse`` returned.
            name: What the record calls the photo. The default is its path.
            role: A ``secondary`` image does not face the rules for a main one.
            like: Another view of the product, or its ``palette``. With a style or ``cut_out``, this view
                gets its brightness and colour, as far as the two show the same colours.
            outline: The product as a person has marked it, in place of the networks' cut-out.
            overrule: A person's word that the photo is to be used, cut out or as it is. The file still meets
                the market's file rules, and a note names each other rule that was set aside.
            accept: If it is stopped, overrule that: with its best cut-out if it has one, or else as it is.
            keep_colours: Leave this photo's colour cast, as where its item's other views have none.

        Raises:
            TwicelookError: The image is of another type or shape, or cannot be read.
        """
        started = time.perf_counter()
        for_photo = partial(self.market.for_photo, role, keep_colours or self.keep_colours)
        market = for_photo(overrule)
        if not isinstance(photo := image, AnalysedPhoto):
            photo = replace(self.analyse(photo, name), memo=Memo(keeps=accept))
        palette = like.palette if isinstance(like, CheckedPhoto) else like
        checked = self._run(photo, market, role, palette, outline)
        if accept and not (overrule or checked.record.usable):
            # Only the verdict tells what there is to accept. The memo has the steps that led to it.
            how: Overrule = "cut_out" if checked.proposal else "as_is"
            checked = self._run(photo, for_photo(how), role, palette, outline)
        checked.record.role, checked.record.market = role, market.name
        checked.record.has_proposal = checked.proposal is not None and checked.verdict == "review"
        checked.record.sha256 = photo.memo.get("sha256", lambda: _sha256(photo.data))
        checked.record.seconds = round(time.perf_counter() - started, 3)
        return checked

    def check_file(self, data: bytes, name: str, **options: Any) -> CheckedPhoto:
        """As ``check``, for one file of many: if it cannot be read, its verdict is ``error``."""
        try:
            return self.check(data, name, **options)
        except ImageError as error:
            record = unreadable(name, error.code, error.message)
            record.role, record.market = options.get("role", "main"), self.market.name
            record.sha256 = _sha256(data)
            return CheckedPhoto(record)

    @property
    def restyles(self) -> bool:
        return self.cut_out or self.style.lays_out

    @property
    def matches_views(self) -> bool:
        return self.restyles and not self.keep_colours

    def _run(
        self, photo: AnalysedPhoto, market: Market, role: Role, palette: bytes, outline: Mask | None
    ) -> CheckedPhoto:
        """Settle what the photo is to become, and send it through the pipeline."""
        if market.overrule == "as_is":
            why = "It is used as it is, so it has neither the size nor the look that you chose."
            return self._without_look(photo, market, why)
        target = Target.of(market, self.style, self.cut_out or outline is not None or bool(market.overrule))
        seen = _seen(photo, target, outline)
        optional = role == "secondary" and self.restyles and outline is None
        if optional and _NOT_WHOLE.intersection(assess(seen, target.working).stopping):
            why = "It does not show the whole product on its own, so it keeps its background."
            return self._without_look(photo, market, why)
        like = palette if self.matches_views else b""
        return Pipeline(photo, target, self.verify, self.planner, like).run(seen)

    def _without_look(self, photo: AnalysedPhoto, market: Market, why: str) -> CheckedPhoto:
        target = Target.of(market, Style(format=self.style.format), cut_out=False)
        checked = Pipeline(photo, target, self.verify, self.planner).run(_seen(photo, target))
        if self.restyles:
            checked.notes.append(Reason.of(Code.LEFT_AS_IT_IS, why))
        return checked


def _seen(photo: AnalysedPhoto, target: Target, outline: Mask | None = None) -> PhotoAnalysis:
    if outline is None:
        return with_close_look(photo.analysis, target.working, photo.memo)
    key = "outline", outline.shape, _sha256(outline.tobytes())
    return photo.memo.get(key, lambda: with_outline(photo.analysis, outline, target.working))


def check_for_all(
    checkers: Mapping[PhotoChecker, Mapping[str, Any]],
    data: bytes,
    name: str,
    known: ProductLocation | None = None,
) -> Iterator[CheckedPhoto]:
    """``check_file`` by each checker in turn, on one analysis. Each checker comes with its options."""
    photo = None
    if (shared := len(checkers) > 1) or known:
        with suppress(ImageError):  # which each then reports
            photo = replace(next(iter(checkers)).analyse(data, name, known), memo=Memo(keeps=shared))
    for checker, options in checkers.items():
        yield checker.check(photo, **options) if photo else checker.check_file(data, name, **options)


def _sha256(data: bytes | None) -> str | None:
    return hashlib.sha256(data).hexdigest() if data is not None else None
