"""What the checkout job gives back: the one contract between this engine and whatever shows it."""

from collections import Counter
from typing import Any, Literal, Self

from pydantic import BaseModel

from twicelook import __version__
from twicelook.agent import Measured, Step
from twicelook.batch import Failure
from twicelook.core.errors import ImageError
from twicelook.core.keys import UNKNOWN
from twicelook.core.privacy import quoted_fields

COUNTED = 0.5
"""Boxes scored this or more are a method's answer."""


class ReviewReason(BaseModel):
    """Why a person should look. ``bbox`` is where, if it is about one place."""

    code: str
    message: str
    bbox: tuple[float, float, float, float] | None = None

    @classmethod
    def of(cls, cause: Failure | ImageError) -> Self:
        code = cause.kind if isinstance(cause, Failure) else cause.code
        return cls(code=code, message=cause.message)


class Product(BaseModel):
    sku: str
    score: float
    bbox: tuple[float, float, float, float]
    """Left, top, width and height in pixels of the upright picture."""
    outline: list[list[int]] = []
    """Polygons as x, y, x, y, ..."""
    reference: str | None = None
    """The reference that it is most like, even if it is not like enough to be named after it."""
    likeness: float | None = None
    nearest: str | None = None
    """The SKU of that reference."""


class Count(BaseModel):
    """What one method made of one picture."""

    file_name: str
    width: int = 0
    height: int = 0
    products: list[Product] = []
    reasons: list[ReviewReason] = []
    chance: float | None = None
    """That the basket is right. Only the agent gives it."""
    measured: Measured = {}
    steps: list[Step] = []
    overlaps: list[str] = []
    """The references and training pictures that were taken from this same picture."""
    cpu_seconds: float = 0

    @property
    def review(self) -> bool:
        return bool(self.reasons)

    @property
    def basket(self) -> dict[str, int]:
        return dict(sorted(Counter(each.sku for each in self.products if each.score >= COUNTED).items()))


class Detections(BaseModel):
    format: Literal[1] = 1
    method: str
    catalog_revision: int | None
    skus: list[str]
    """The catalog's, whether or not they were seen."""
    images: list[Count]
    warnings: list[str] = []

    @classmethod
    def from_coco(cls, document: dict[str, Any]) -> Self:
        """The way back from ``coco``."""
        document = quoted_fields(document)
        names = {each["id"]: each["name"] for each in document["categories"]}
        images = {each["id"]: Count.model_validate(each) for each in document["images"]}
        for each in document["annotations"]:
            product = each | {"sku": names[each["category_id"]], "outline": each["segmentation"]}
            images[each["image_id"]].products.append(Product.model_validate(product))
        skus = [name for name in names.values() if name != UNKNOWN]
        return cls.model_validate(document["info"] | {"skus": skus, "images": list(images.values())})

    def coco(self) -> dict[str, Any]:
        """As one self-contained COCO document."""
        seen = {product.sku for image in self.images for product in image.products}
        names = [*self.skus, *sorted(seen - {*self.skus, UNKNOWN}), UNKNOWN]
        ids = {name: id for id, name in enumerate(names, 1)}
        found = [(id, product) for id, image in enumerate(self.images, 1) for product in image.products]
        return {
            "format": self.format,
            "info": {
                "twicelook": __version__,
                "method": self.method,
                "catalog_revision": self.catalog_revision,
            },
            "images": [
                {"id": id, "review": image.review, **image.model_dump(mode="json", exclude={"products"})}
                for id, image in enumerate(self.images, 1)
            ],
            "categories": [{"id": id, "name": name} for name, id in ids.items()],
            "annotations": [
                {"id": id, "image_id": image, "category_id": ids[product.sku], "iscrowd": 0}
                | {"area": round(product.bbox[2] * product.bbox[3], 1), "segmentation": product.outline}
                | product.model_dump(mode="json", exclude={"sku", "outline"})
                for id, (image, product) in enumerate(found, 1)
            ],
        }


class HeldOutScore(BaseModel):
    """How the agent did on the pictures that ``train`` held out."""

    pictures: int = 0
    exact: int = 0
    miscounted: int = 0
    """Products too many or too few."""
    flagged: int = 0

    def plus(self, miscounted: int, flagged: bool) -> "HeldOutScore":
        """With one more picture."""
        return HeldOutScore(
            pictures=self.pictures + 1,
            exact=self.exact + (not miscounted),
            miscounted=self.miscounted + miscounted,
            flagged=self.flagged + flagged,
        )

    @property
    def rank(self) -> tuple[int, int, int]:
        return self.exact, -self.miscounted, -self.flagged


class Training(BaseModel):
    """What ``train`` did."""

    format: Literal[1] = 1
    model: Literal["network", "head"] = "network"
    """Version 0.1.0 stored a whole network, which only ``--method trained`` runs."""
    kept: bool = True
    held_out: Literal["labelled", "simulated"] | None = None
    before: HeldOutScore | None = None
    after: HeldOutScore | None = None
    references: list[str] = []
    """The labelled products that became references."""
    seed: int
    steps: int
    skus: list[str]
    simulated_baskets: int
    labelled_pictures: list[str]
    device: str
    loss: float
    seconds: float
    warnings: list[str] = []


class EnrolledSku(BaseModel):
    name: str
    references: list[str]
    barcodes: list[str] = []


class CatalogListing(BaseModel):
    format: Literal[1] = 1
    revision: int
    """Goes up with every change."""
    skus: list[EnrolledSku]
    training: Training | None


class Enrolled(BaseModel):
    source: str
    sku: str
    outcome: Literal["added", "known", "error"]
    reasons: list[ReviewReason] = []
    barcodes: list[str] = []
    """Those that were read on it, and that its SKU now has."""


class Enrolment(BaseModel):
    format: Literal[1] = 1
    revision: int
    references: list[Enrolled]
    look_alikes: list[tuple[str, str]]
    warnings: list[str]
