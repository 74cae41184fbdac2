"""A dataset's labels: as they were at any version, and correcting them."""

from collections.abc import Iterator, Sequence
from itertools import count

from sqlalchemy import Connection, select

from twicelook.core.errors import ConflictError, InputError
from twicelook.core.keys import UNKNOWN, sku_key
from twicelook.workspace.checkout.label_doubts import close_doubts
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.history import last_change, record
from twicelook.workspace.store.items import all_items, get_item
from twicelook.workspace.store.records import Content, Item, Label, State, Summary
from twicelook.workspace.store.runs import get_summary
from twicelook.workspace.store.schema import events, items


def images_at(db: Connection, dataset: str, version: int) -> list[Item]:
    """Each correction made a version, so an older one is found by taking the later corrections back."""
    images = {item.id: item for item in all_items(db, dataset)}
    later = select(events.c.item, events.c.before).join(items, items.c.id == events.c.item)
    for id, before in db.execute(
        later.where(items.c.run == dataset, events.c.version > version).order_by(events.c.id.desc())
    ):
        then, now = State.model_validate(before).content, images[id].content
        now.labels, now.labelled = then.labels, then.labelled
    return list(images.values())


def is_labelled(image: Item, dataset: Summary) -> bool:
    """Whether its labels say what it shows. An unreadable picture may have no size to place them in."""
    content = image.content
    return bool(content.width and (dataset.labelled or content.labelled or content.labels))


def corrected_images(db: Connection, dataset: str, version: int) -> set[int]:
    """Those that differ from how they came in."""
    return {
        now.id
        for now, was in zip(images_at(db, dataset, version), images_at(db, dataset, 1), strict=True)
        if (now.content.labels, now.content.labelled) != (was.content.labels, was.content.labelled)
    }


def saved_labels(db: Connection, dataset: str) -> list[Label]:
    """Every label that a correction has ever saved, oldest first."""
    saved = select(events.c.after["content", "labels"]).join(items, items.c.id == events.c.item)
    lists = db.scalars(saved.where(items.c.run == dataset).order_by(events.c.id))
    return [Label.model_validate(label) for labels in lists for label in labels]


def former_labels(db: Connection, image: int) -> list[Label]:
    """Those that an image had before each of its corrections."""
    lists = db.scalars(select(events.c.before["content", "labels"]).where(events.c.item == image))
    return [Label.model_validate(label) for labels in lists for label in labels or []]


def skus_of(db: Connection, dataset: str, without: int | None = None) -> list[str]:
    """The dataset's own, then those that corrections have brought in and some image still has."""
    corrected = select(items.c.content["labels"]).where(
        items.c.run == dataset, items.c.id != without, items.c.id.in_(select(events.c.item))
    )
    added = (label["sku"] for labels in db.scalars(corrected.order_by(items.c.id)) for label in labels or [])
    return list(dict.fromkeys([*get_summary(db, dataset).skus, *added]))


def correct_labels(
    workspace: Workspace, who: str, id: int, labels: Sequence[Label], was: Sequence[Label] | None
) -> list[int]:
    """``was`` is what the person started from, so that two people cannot overwrite each other unawares."""
    with workspace.writing() as db:
        item = get_item(db, id)
        if item.kind != "dataset":
            raise ConflictError("Only the images of a dataset have labels.")
        if was is not None and [each.drawn for each in was] != [each.drawn for each in item.content.labels]:
            raise ConflictError(f"{last_change(db, item)} since you opened it. Reload the page.")
        summary, after = get_summary(db, item.run), item.state.model_copy(deep=True)
        highest = max([summary.boxes, *(each.number or 0 for each in saved_labels(db, item.run))])
        spelt = _spelt(labels, skus_of(db, item.run, without=id))
        after.content.labels = list(_continued(spelt, item.content, count(highest + 1)))
        after.content.labelled |= not is_labelled(item, summary)
        if after == item.state:
            return []
        return [record(db, who, item, "labels", after), *close_doubts(db, who, id)]


def _spelt(labels: Sequence[Label], known: Sequence[str]) -> list[Label]:
    """A name in another letter case or spacing is the SKU that is there already."""
    spellings, found = {sku_key(sku): sku for sku in reversed(known)}, []
    for label in labels:
        if label.sku not in known:
            if (key := sku_key(label.sku)) in (UNKNOWN, ""):
                raise InputError("Every box needs a SKU, and it cannot be `unknown`.")
            label = label.model_copy(update={"sku": spellings.setdefault(key, label.sku.strip())})
        found.append(label)
    return found


def _continued(labels: Sequence[Label], image: Content, numbers: Iterator[int]) -> Iterator[Label]:
    """Each label with the number and area of the one that it was: by its number, or else by its box."""
    free, claimed = list(image.labels), {label.number for label in labels} - {None}
    for label in labels:
        by_number = (each for each in free if label.number and each.number == label.number)
        by_box = (each for each in free if each.number not in claimed and each.bbox == label.bbox)
        if (old := next(by_number, None) or next(by_box, None)) is None:
            yield Label(sku=label.sku, bbox=_within(label, image), crowd=label.crowd, number=next(numbers))
            continue
        free.remove(old)
        box = old.bbox if label.bbox == old.bbox else _within(label, image)
        area = old.area and old.area * (box[2] / old.bbox[2]) * (box[3] / old.bbox[3])
        yield Label(sku=label.sku, bbox=box, crowd=label.crowd, number=old.number, area=area)


def _within(label: Label, image: Content) -> tuple[float, float, float, float]:
    x, y, width, height = label.bbox
    width -= max(0, -x) + max(0, x + width - image.width)
    height -= max(0, -y) + max(0, y + height - image.height)
    if min(width, height) <= 0:
        raise InputError(
            f"A box of {label.sku} lies outside the picture, which is {image.width}x{image.height}."
        )
    return max(0, x), max(0, y), width, height
