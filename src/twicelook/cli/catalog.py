"""``twicelook catalog`` and ``twicelook train``."""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twicelook.cli.options import Device, Images, Jobs, Json
from twicelook.cli.terminal import counted, progress_bar, say, show_json, show_table, warn

if TYPE_CHECKING:
    from twicelook.checkout.records import Training

catalog = typer.Typer(
    no_args_is_help=True,
    help="Keep the products that a checkout can name.\n\nExample: twicelook catalog add shop references/",
)
Folder = Annotated[Path, typer.Argument(metavar="CATALOG", help="The catalog's folder.")]


@catalog.command()
def add(
    folder: Folder,
    references: Annotated[
        list[Path],
        typer.Argument(
            metavar="REFERENCES...",
            help="A folder per SKU, a picture or a clip per SKU, or a labelled dataset.",
        ),
    ],
    sku: Annotated[str | None, typer.Option(metavar="NAME", help="All the pictures show this SKU.")] = None,
    images: Images = None,
    per_sku: Annotated[
        int, typer.Option(metavar="N", help="The most views of a SKU to take from a dataset or a clip.")
    ] = 8,
    device: Device = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Enrol products from photos, or from clips of them being turned.

    Makes the catalog if need be, and needs no training. Exits with 1 if some picture could not be used.

    Example: twicelook catalog add shop references/
    """
    from twicelook.api.checkout.enrol import enrol

    with progress_bar("Enrolling") as progress:
        result = enrol(
            folder, references, sku=sku, images=images, per_sku=per_sku, jobs=jobs, progress=progress
        )
    for each in result.references:
        for reason in each.reasons:
            warn(f"{each.source}{' was left out' * (each.outcome == 'error')}: {reason.message}")
    warn(*result.warnings)
    tally = Counter((each.sku, each.outcome) for each in result.references)
    if as_json:
        show_json(result)
    else:
        rows = [
            (name, *(str(tally[name, outcome] or "") for outcome in ("added", "known", "error")))
            for name in dict.fromkeys(name for name, _ in tally)
        ]
        show_table(("SKU", "added", "there already", "left out"), rows)
        for code, name in {code: each.sku for each in result.references for code in each.barcodes}.items():
            say(f"Read the barcode {code} on {name}.")
        say(f"{folder} is at revision {result.revision}.")
    raise typer.Exit(int(any(outcome == "error" for _, outcome in tally)))


@catalog.command("list")
def list_command(folder: Folder, as_json: Json = False) -> None:
    """Show the SKUs, with their references and barcodes.

    Example: twicelook catalog list shop
    """
    from twicelook.checkout.catalog import Catalog
    from twicelook.core.files import to_path

    listing = Catalog(to_path(folder)).listing()
    if as_json:
        show_json(listing)
        return
    shown = 3 + any(sku.barcodes for sku in listing.skus)
    rows = [
        (s.name, str(len(s.references)), ", ".join(s.references), ", ".join(s.barcodes)) for s in listing.skus
    ]
    show_table(("SKU", "references", "from", "barcodes")[:shown], [row[:shown] for row in rows])
    trained = (
        f"a detector trained on {len(listing.training.skus):,}"
        if listing.training and listing.training.kept
        else "no trained detector"
    )
    say(f"Revision {listing.revision}: {counted(len(listing.skus), 'SKU')}, and {trained}.")


@catalog.command()
def barcodes(
    folder: Folder,
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="A table of barcode and SKU, or a till's list of products."),
    ] = None,
    typed: Annotated[
        list[str] | None, typer.Option("--add", metavar="SKU=BARCODE", help="One barcode. Can be repeated.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Keep barcodes in a catalog, or show those that it holds.

    Example: twicelook catalog barcodes shop products.csv
    """
    from twicelook.api.checkout.barcodes import add_barcodes
    from twicelook.checkout.catalog import Catalog
    from twicelook.core.errors import InputError
    from twicelook.core.files import to_path

    pairs = [each.rpartition("=") for each in typed or ()]
    if (file and pairs) or not all(sku for sku, _, _ in pairs):
        raise InputError("Give either a file, or barcodes as in --add 'Sea salt=4006381333931'.")
    given = file or {code: sku for sku, _, code in pairs}
    listing = add_barcodes(folder, given) if given else Catalog(to_path(folder)).listing()
    if as_json:
        show_json(listing)
    else:
        show_table(("SKU", "barcodes"), [(sku.name, ", ".join(sku.barcodes) or "-") for sku in listing.skus])


@catalog.command()
def remove(
    folder: Folder,
    names: Annotated[
        list[str],
        typer.Argument(metavar="SKU...", help="SKUs, or references and barcodes as `list` shows them."),
    ],
) -> None:
    """Take SKUs, or single references or barcodes, out of a catalog.

    Example: twicelook catalog remove shop "Mini Lina"
    """
    from twicelook.checkout.catalog import Catalog

    opened = Catalog(folder)
    opened.remove(names)
    say(f"{folder} is at revision {opened.revision}, with {counted(len(opened.index.skus), 'SKU')}.")


@catalog.command()
def prices(
    folder: Folder,
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="A price list.")] = None,
    as_json: Json = False,
) -> None:
    """Keep a price list in a catalog, or show the prices that it holds.

    Example: twicelook catalog prices shop prices.csv
    """
    from twicelook.api.checkout.enrol import local_folder
    from twicelook.checkout.catalog import Catalog
    from twicelook.checkout.prices import Prices, keep_price_list
    from twicelook.core.files import to_path

    catalog = Catalog(local_folder(folder) if file else to_path(folder))
    if file:
        warn(*keep_price_list(catalog, to_path(file))[1])
    held = Prices.of(catalog)
    currency = held.currency.name
    found = {sku: held.price_of(sku) for sku in catalog.index.skus}
    if as_json:
        print(json.dumps({"format": 1, "currency": currency, "prices": found}, default=str, indent=1))
    else:
        header = "SKU", f"price ({currency})" if currency else "price"
        show_table(header, [(sku, "-" if p is None else f"{p:,}") for sku, p in found.items()])


def train(
    folder: Annotated[Path, typer.Option("--catalog", metavar="CATALOG", help="The result is kept in it.")],
    dataset: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Labelled pictures to learn from too.")
    ] = None,
    images: Images = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds the simulated baskets and the fit.")] = 0,
    steps: Annotated[int, typer.Option(metavar="N", help="The most steps that the fit may take.")] = 500,
    device: Device = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Learn a catalog's shop in a minute or two, and keep the result if it counts better.

    Example: twicelook train --catalog shop
    """
    import twicelook

    with progress_bar("Training") as progress:
        training = twicelook.train(
            folder, dataset=dataset, images=images, seed=seed, steps=steps, jobs=jobs, progress=progress
        )
    warn(*training.warnings)
    if as_json:
        show_json(training)
    else:
        say(
            f"Trained on {training.simulated_baskets:,} simulated baskets of "
            f"{counted(len(training.skus), 'SKU')} "
            f"and {counted(len(training.labelled_pictures), 'labelled picture')}, "
            f"in {training.seconds:.0f} s."
        )
        _show_gain(training)


def _show_gain(training: "Training") -> None:
    rows = [
        (name, f"{each.exact} of {each.pictures}", str(each.miscounted), str(each.flagged))
        for name, each in (("before", training.before), ("after", training.after))
        if each
    ]
    show_table((f"held-out {training.held_out} pictures", "exact", "products miscounted", "flagged"), rows)
    if training.kept:
        added = f", with {counted(len(training.references), 'new reference')}" if training.references else ""
        say(f"It counts better, and is kept{added}. The methods `agent` and `trained` use it.")
    else:
        say("It counts no better, so the catalog counts as it did. Try labelled pictures of its misses.")
