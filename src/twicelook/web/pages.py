"""The pages. Each shows what a route of the API gives."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import RedirectResponse, Response
from sqlalchemy import Connection

from twicelook.core.keys import UNKNOWN
from twicelook.photos.items.listings import headline, remarks
from twicelook.photos.records import Listing
from twicelook.reports.evaluation.charts import charts_of
from twicelook.scoring.record import Scores
from twicelook.web import operator_routes, read_routes
from twicelook.web.page_templates import render, templates
from twicelook.web.requests import Db, Id, Page, Wanted
from twicelook.workspace.benchmarks import as_result
from twicelook.workspace.checkout.catalog_use import catalogs_for, catalogs_used
from twicelook.workspace.checkout.labels import is_labelled, skus_of
from twicelook.workspace.checkout.predictions import method_names
from twicelook.workspace.footage.lanes.stored_events import sale_so_far
from twicelook.workspace.footage.outcomes import alerts_of
from twicelook.workspace.photos.outputs import number_of, outputs_of, ready_outputs
from twicelook.workspace.photos.overview import listings_by_market, overview_of
from twicelook.workspace.store.history import list_events
from twicelook.workspace.store.items import (
    Filter,
    all_items,
    get_item,
    items_about,
    neighbours,
    page_of_items,
)
from twicelook.workspace.store.records import Item, Run
from twicelook.workspace.store.runs import get_run, get_summary, list_runs

shared = APIRouter(include_in_schema=False)
private = APIRouter(include_in_schema=False)
# Browsers read //host and /\host as another site, also with a tab or a line break between.
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")


@shared.get("/theme.css")
def theme() -> Response:
    return Response(templates().get_template("shared.css").render(), media_type="text/css")


@shared.get("/")
def photos(request: Request, db: Db, page: Page = 1) -> Response:
    if request.app.state.public:
        return render(request, db, "published.html", runs=list_runs(db, page=page), page=page)
    runs = list_runs(db, "photos", page=page)
    return render(request, db, "photos/home.html", runs=runs, page=page, choices=operator_routes.choices())


@private.get("/checkout")
def checkout(request: Request, db: Db, page: Page = 1) -> Response:
    datasets, catalogs = list_runs(db, "dataset", page=page), list_runs(db, "catalog", page=page)
    return render(request, db, "checkout/home.html", datasets=datasets, catalogs=catalogs, page=page)


@private.get("/footage")
def footage(request: Request, db: Db, page: Page = 1) -> Response:
    runs, catalogs = list_runs(db, "footage", page=page), catalogs_for(db)
    return render(
        request, db, "footage/home.html", runs=runs, catalogs=catalogs, methods=method_names(), page=page
    )


@private.get("/benchmarks")
def benchmarks(request: Request, db: Db, page: Page = 1) -> Response:
    return render(request, db, "benchmarks.html", runs=list_runs(db, "benchmark", page=page), page=page)


@private.get("/jobs")
def jobs(request: Request, db: Db, page: Page = 1) -> Response:
    return render(request, db, "jobs.html", runs=list_runs(db, page=page), page=page)


@private.get("/review")
def review(request: Request, db: Db, wanted: Wanted, page: Page = 1) -> Response:
    queue = operator_routes.queue(db, wanted, page)
    runs = {id: get_run(db, id) for id in {item.run for item in queue.items}}
    runs |= {id: get_run(db, id) for id in {run.dataset for run in runs.values()} if id}
    return render(request, db, "review.html", queue=queue, runs=runs)


@private.get("/history")
def history(request: Request, db: Db, page: Page = 1) -> Response:
    return render(request, db, "history.html", events=list_events(db, page=page), page=page)


@private.get("/login")
def login(request: Request, next: str = "/") -> Response:
    return render(request, None, "login.html", next=next if _OWN_PAGE.fullmatch(next) else "/")


@shared.get("/api")
def api(request: Request, db: Db) -> Response:
    return render(request, db, "api.html", paths=request.app.openapi()["paths"])


@shared.get("/runs/{id}")
def run_page(request: Request, db: Db, id: str, wanted: Wanted, page: Page = 1) -> Response:
    run, summary = get_run(db, id), get_summary(db, id)
    used = [] if request.app.state.public else catalogs_used(db, run)
    show = partial(render, request, db, run=run, summary=summary, used=used, dataset=_dataset(db, run))
    if run.kind == "comparison" and summary.record and not (wanted.tags or "images" in request.query_params):
        scores = Scores.model_validate(summary.record)
        return show("checkout/comparison.html", scores=scores, charts=charts_of(scores))
    if run.kind == "footage" and not run.settings.lane:
        clips = [item for item in all_items(db, id) if not item.source]
        return show("footage/clips.html", clips=clips, alerts=alerts_of(db, id))
    show = partial(show, found=(found := page_of_items(db, replace(wanted, run=id), page)))
    match run.kind:
        case "photos":
            alone = run.total == 1 and run.state == "done" and found.items
            if alone and not (request.query_params or summary.warnings):
                return RedirectResponse(f"/items/{found.items[0].id}", 303)
            ready, warnings, listings = overview_of(db, run)
            summary.warnings += warnings
            return show(
                "photos/batch.html", ready=ready, choices=operator_routes.choices(), **_shop(listings)
            )
        case "dataset":
            show = partial(show, catalogs=catalogs_for(db, summary.skus), methods=method_names())
            return show("checkout/dataset.html", skus=skus_of(db, id), results=list_runs(db, dataset=id))
        case "catalog":
            return show("checkout/catalog.html")
        case "comparison" | "predictions":
            return show("checkout/images.html", methods=_methods(db, run), tags=wanted.tags)
        case "footage":
            return show("footage/lane_day.html", alerts=alerts_of(db, id))
    return show("benchmark.html", result=as_result(summary.record))


@private.get("/runs/{id}/listings")
def listings_page(request: Request, db: Db, id: str) -> Response:
    run, photos = get_run(db, id, "photos"), list(all_items(db, id))
    board = defaultdict[str, list[Item]](list)
    for item in photos:
        board[item.content.result.sku or ""].append(item)
    for own in board.values():
        own.sort(key=lambda item: number_of(item.content))
    shop = _shop(listings_by_market(run, photos))
    return render(request, db, "photos/listings.html", run=run, board=board, **shop)


def _shop(markets: dict[str, list[Listing]]) -> dict[str, Any]:
    return {"markets_listed": markets, "headline": headline, "remarks": remarks}


def _dataset(db: Connection, run: Run) -> Run | None:
    return get_run(db, run.dataset) if run.dataset else run if run.kind == "dataset" else None


def _methods(db: Connection, run: Run) -> list[str]:
    if run.kind == "comparison":
        return [method["name"] for method in get_summary(db, run.id).record.get("methods", [])]
    return [run.name] * (run.kind == "predictions")


@shared.get("/items/{id}")
def item_page(request: Request, db: Db, id: Id, wanted: Wanted, queue: bool = False) -> Response:
    item = get_item(db, id)
    run = get_run(db, item.run)
    if item.pending or item.kind == "catalog":
        return RedirectResponse(f"/runs/{run.id}", 303)
    among: Filter = replace(wanted, open=True) if queue else replace(wanted, run=run.id)
    events, near = list_events(db, id), neighbours(db, id, among)
    show = partial(render, request, db, item=item, run=run, neighbours=near, in_queue=queue, events=events)
    if item.kind == "photos":
        return show("photos/photo.html", outputs=outputs_of(item, run), ready=ready_outputs(item))
    if item.content.sale:
        return show("footage/lane_finding.html", sale=sale_so_far(db, *item.content.sale))
    image = get_item(db, item.source) if item.source else item
    if item.kind == "footage":
        return show("footage/clip.html", clip=image, findings=items_about(db, image.id))
    events += list_events(db, image.id) if image is not item else []
    return show(
        "checkout/inspector.html",
        image=image,
        dataset=_dataset(db, run),
        data=_inspected(db, run, item, image),
        lesson=_lesson(db, run, image) if image.content.labels and not request.app.state.public else None,
        events=sorted(events, key=lambda event: -event.id),
    )


def _lesson(db: Connection, run: Run, image: Item) -> dict[str, Any]:
    """What the inspector offers to teach. The catalog that the last of its methods used comes first."""
    ids = run.settings.predictions or [run.id] * (run.kind == "predictions")
    methods = [each for each in list_runs(db, "predictions", image.run)[::-1] if each.id in ids]
    used = {each.settings.catalog: at for at, each in enumerate(methods, 1)}
    catalogs = [
        fit.catalog
        for fit in catalogs_for(db, skus_of(db, image.run))
        if fit.catalog and not fit.catalog.active
    ]
    return {
        "catalogs": sorted(catalogs, key=lambda each: -used.get(each.id, 0)),
        "datasets": [each for each in list_runs(db, "dataset") if each.state == "done"],
        "predictions": [each.id for each in methods],
    }


def _inspected(db: Connection, run: Run, item: Item, image: Item) -> dict[str, Any]:
    predicted = {sku for count in item.content.counts for sku in count.basket} - {UNKNOWN}
    return {
        "item": item.model_dump(mode="json"),
        "image": image.model_dump(mode="json"),
        "methods": _methods(db, run),
        "marks": [each.model_dump() for each in read_routes.item_marks(db, item.id)],
        "skus": [*sorted(predicted), *skus_of(db, image.run)],
        "scored": is_labelled(image, get_summary(db, image.run)),
    }
