"""An evaluation's tables as text, so that the terminal and the page show the same thing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from twicelook.scoring.record import (
    TITLES,
    TRACK_TITLES,
    Figures,
    LabelSuspect,
    MethodScores,
    Scores,
    Slice,
    TrackerScores,
    TrackRecord,
    Verdict,
)
from twicelook.scoring.table import ERRORS


@dataclass(frozen=True)
class TextTable:
    """The first ``labels`` columns are words; the rest are numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1

    def without(self, *headings: str) -> "TextTable":
        kept = [at for at, heading in enumerate(self.header) if heading not in headings]
        header, *rows = ([row[at] for at in kept] for row in (self.header, *self.rows))
        return TextTable(self.title, header, rows, self.labels)


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _money(value: float) -> str:
    return f"{value:,.2f}".removesuffix(".00")


def _by_method(title: str, scores: Scores | TrackRecord, rows: dict[str, Callable[[Any], str]]) -> TextTable:
    cells = [[label, *map(cell, scores.methods)] for label, cell in rows.items()]
    return TextTable(title, ["", *(method.name for method in scores.methods)], cells)


def _field(name: str) -> Callable[[MethodScores], str]:
    return lambda method: figure(getattr(method, name))


def _with_interval(metric: Any, digits: int = 3) -> Callable[[MethodScores | TrackerScores], str]:
    def cell(method: MethodScores | TrackerScores) -> str:
        value, shown = getattr(method, metric), ""
        if interval := method.intervals.get(metric):
            shown = f" ({interval.low:.2f}{' to ' if interval.low < 0 else '-'}{interval.high:.2f})"
        return "-" if value is None else f"{value:.{digits}f}{shown}"

    return cell


def headline(scores: Scores) -> TextTable:
    rows: dict[str, Callable[[MethodScores], str]] = {
        "AP": _with_interval("ap"),
        "AP50": _field("ap50"),
        "AP75": _field("ap75"),
        "Precision": _with_interval("precision"),
        "Recall": _with_interval("recall"),
        "F1": _field("f1"),
        "TP / FP / FN": lambda m: f"{m.tp:,} / {m.fp:,} / {m.fn:,}",
        "Found, any SKU: precision": lambda m: figure(m.found.precision),
        "Found, any SKU: recall": lambda m: figure(m.found.recall),
        "Found, any SKU: F1": lambda m: figure(m.found.f1),
        "SKU right, of those found": _field("sku_accuracy"),
        "Exact baskets (cAcc)": _with_interval("cacc"),
        "Miscounts a basket (ACD)": _field("acd"),
        "mCCD": _field("mccd"),
        "mCIoU": _field("mciou"),
    }
    if any(method.review for method in scores.methods):
        rows["Flagged for review"] = lambda m: (
            f"{m.review.flagged:,} ({m.review.share:.0%})" if m.review else "-"
        )
        rows["cAcc of the rest"] = lambda m: figure(m.review.cacc_rest if m.review else None)
    return _by_method("Scores", scores, rows)


def summary(scores: Scores) -> TextTable:
    cells = [_with_interval(metric) for metric in ("precision", "recall", "cacc")]
    rows = [[m.name, f"{m.tp} / {m.fp} / {m.fn}", *(cell(m) for cell in cells)] for m in scores.methods]
    return TextTable("Scores", ["Method", "TP / FP / FN", "Precision", "Recall", "cAcc"], rows)


def coco(scores: Scores) -> TextTable:
    sizes, most = ("small", "medium", "large"), scores.settings.max_dets
    names = {"AP": "ap", "AP50": "ap50", "AP75": "ap75"} | {f"AP {size}": f"ap_{size}" for size in sizes}
    names |= {
        "AR, 1 box": "ar1",
        "AR, 10 boxes": "ar10",
        f"AR, up to {most} boxes" if most else "AR, all boxes": "ar",
    }
    names |= {f"AR {size}": f"ar_{size}" for size in sizes}
    return _by_method("COCO's twelve figures", scores, {label: _field(name) for label, name in names.items()})


def errors(scores: Scores) -> TextTable:
    rows = [[kind.title, *(f"{method.errors[kind.key]:,}" for method in scores.methods)] for kind in ERRORS]
    return TextTable("Errors", ["", *(method.name for method in scores.methods)], rows)


def money(scores: Scores) -> TextTable:
    sums = [method.money for method in scores.methods if method.money]
    labels = {
        "overcharged": "Overcharged, item by item",
        "undercharged": "Undercharged, item by item",
        "bills_over": "Overcharged, bill by bill",
        "bills_under": "Undercharged, bill by bill",
        "net": "Net",
        "value": "True value of all baskets",
    }
    rows = [[label, *(_money(getattr(each, name)) for each in sums)] for name, label in labels.items()]
    rows.append(["Bills with the right total", *(figure(each.exact_bills) for each in sums)])
    return TextTable("Money", ["", *(method.name for method in scores.methods)], rows if sums else [])


def conduct(scores: Scores) -> TextTable:
    def counted(counts: dict[str, int]) -> str:
        return "; ".join(f"{name}: {count:,}" for name, count in counts.items()) or "none"

    rows = [
        [
            method.name,
            *map(counted, (own.routes, own.tool_failures, own.review_reasons)),
            f"{own.calls_per_image:.2f}",
            "-" if own.cpu_seconds is None else f"{own.cpu_seconds:.2f}",
        ]
        for method in scores.methods
        if (own := method.conduct)
    ]
    header = ["Method", "Routes", "Tool failures", "Review reasons", "Calls", "CPU s"]
    return TextTable("Conduct, with calls and CPU time for each image", header, rows, labels=4)


def comparisons(scores: Scores | TrackRecord) -> TextTable:
    rows = [
        [
            f"{each.b} minus {each.a}",
            TITLES[each.metric],
            each.winner or ("no clear winner" if each.low is not None else "-"),
            "-" if each.difference is None else f"{each.difference:+.3f}",
            "-" if each.low is None else f"{each.low:+.3f} to {each.high:+.3f}",
        ]
        for each in scores.comparisons
    ]
    return TextTable("Differences", ["", "Metric", "Winner", "Difference", "95% interval"], rows, labels=3)


def reasons(verdict: Verdict, unit: str) -> list[str]:
    if (test := verdict.mcnemar) is None:
        return verdict.reasons
    what = (
        "Baskets exact with only one method"
        if unit == "images"
        else f"{unit.title()} with more exact baskets"
    )
    p = "< 0.001" if test.p < 0.001 else f"= {test.p:.3f}"
    return [
        *verdict.reasons,
        f"{what}: {verdict.a} {test.only_a:,}, {verdict.b} {test.only_b:,} (McNemar p {p}).",
    ]


def _figures(each: Figures) -> list[str]:
    shares = (each.ap, each.precision, each.recall, each.sku_accuracy, each.cacc)
    charged = [_money(each.money.overcharged), _money(each.money.undercharged)] if each.money else []
    return [f"{each.images:,}", f"{each.products:,}", *map(figure, shares), *charged]


def breakdown(
    title: str, scores: Scores, slices: Callable[[MethodScores], Sequence[Slice]], most: int | None = None
) -> TextTable:
    """A row for each slice and method. With ``most``, only that many slices: those with the most errors."""
    by_name: dict[str, list[tuple[str, Slice]]] = {}
    for method in scores.methods:
        for each in slices(method):
            by_name.setdefault(each.name, []).append((method.name, each))
    names = list(by_name)
    if most is not None:
        names = sorted(names, key=lambda name: -sum(each.fp + each.fn for _, each in by_name[name]))[:most]
    several = len(scores.methods) > 1
    rows = [
        [name if at == 0 else "", *[method] * several, *_figures(each)]
        for name in names
        for at, (method, each) in enumerate(by_name[name])
    ]
    header = [
        "",
        *["Method"] * several,
        "Images",
        "Products",
        "AP",
        "Precision",
        "Recall",
        "SKU right",
        "cAcc",
    ]
    return TextTable(
        title, header + ["Over", "Under"] * bool(scores.methods[0].money), rows, labels=1 + several
    )


def by_sku(scores: Scores, most: int) -> TextTable:
    return breakdown("By SKU, most errors first", scores, lambda method: method.by_sku, most)


def errors_by_sku(scores: Scores, most: int) -> list[tuple[str, list[int]]]:
    """The SKUs with the most false and uncounted boxes, with that number for each method."""
    counts = [{each.name: each.fp + each.fn for each in method.by_sku} for method in scores.methods]
    rows = [(sku, [own.get(sku, 0) for own in counts]) for sku in sorted(set().union(*counts))]
    return sorted((row for row in rows if any(row[1])), key=lambda row: -sum(row[1]))[:most]


def image_breakdowns(scores: Scores, fields: Sequence[str]) -> list[TextTable]:
    def by(field: str) -> TextTable:
        return breakdown(f"By {field}", scores, lambda method: method.by_attribute[field])

    return [breakdown("By difficulty", scores, lambda method: method.by_difficulty), *map(by, fields)]


def confusions(scores: Scores, most: int) -> TextTable:
    rows = [
        [method.name, pair.truth, pair.predicted, f"{pair.count:,}"]
        for method in scores.methods
        for pair in method.confusions[:most]
    ]
    return TextTable("Most confused", ["Method", "Product", "Taken for", "Times"], rows, labels=3)


def worst_images(scores: Scores) -> TextTable:
    rows = [
        [m.name, image.image, error_list(image.errors)] for m in scores.methods for image in m.worst_images
    ]
    return TextTable("Worst images", ["Method", "Image", "Errors"], rows, labels=3)


def error_list(counts: dict[str, int]) -> str:
    return ", ".join(f"{counts[kind.key]} {kind.title}" for kind in ERRORS if counts.get(kind.key))


def suspicion(suspect: LabelSuspect) -> str:
    return {
        "wrong_label": f"labelled {suspect.labelled}, predicted {suspect.predicted}",
        "missing_label": f"no label, predicted {suspect.predicted}",
        "nothing_there": f"labelled {suspect.labelled}, but no method sees anything",
        "duplicate_label": f"labelled {suspect.labelled} on top of another label, with one product there",
        "misplaced_label": f"labelled {suspect.labelled}, but the box does not fit the product",
    }[suspect.kind]


def label_suspects(scores: Scores) -> TextTable:
    rows = [[each.image, suspicion(each), figure(each.score)] for each in scores.label_suspects]
    return TextTable("Labels to check", ["Image", "Why", "Score"], rows, labels=2)


def sweep(scores: Scores) -> TextTable:
    rows = [
        [
            method.name,
            f"{point.conf:.2f}",
            *map(figure, (point.precision, point.recall, point.f1, point.cacc)),
        ]
        for method in scores.methods
        for point in method.sweep[1::2]
    ]
    return TextTable("Threshold sweep", ["Method", "--conf", "Precision", "Recall", "F1", "cAcc"], rows)


def trackers(scores: TrackRecord) -> TextTable:
    rows: dict[str, Callable[[TrackerScores], str]] = {
        **{title: _with_interval(metric, 4) for metric, title in TRACK_TITLES.items()},
        "Mean overlap (MOTP)": lambda m: figure(m.motp),
        "Switches of id": lambda m: f"{m.switches:,}",
        "TP / FP / FN": lambda m: f"{m.tp:,} / {m.fp:,} / {m.fn:,}",
    }
    return _by_method("Scores", scores, rows)


def worst_tracks(scores: TrackRecord) -> TextTable:
    rows = [
        [
            method.name,
            str(each.id),
            f"{each.first_frame} to {each.last_frame}",
            ", ".join(map(str, each.track_ids[:8])) + ", …" * (len(each.track_ids) > 8) or "none",
            f"{each.followed:.0%}",
        ]
        for method in scores.methods
        for each in method.worst_tracks
    ]
    header = ["Tracker", "Object", "Frames", "Tracker's ids", "Frames found"]
    return TextTable("Objects followed worst", header, rows, labels=4)


def scope(scores: Scores | TrackRecord) -> str:
    if isinstance(scores, TrackRecord):
        size = f"{scores.frames:,} frames, {scores.objects:,} objects"
        return f"{size}. A box counts from IoU {scores.settings.iou:g}."
    return (
        f"{scores.images:,} images, {scores.products:,} products, {scores.skus:,} SKUs. "
        f"A box counts from score {scores.settings.conf:g} and IoU {scores.settings.iou:g}."
    )
