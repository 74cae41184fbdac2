"""A photo's file for each market of its batch: whether there is one, and what it is called."""

from pathlib import PurePosixPath

from twicelook.api.photos.naming.entries import fitting_stem, listed_name, number_in
from twicelook.media.metadata import stripped_suffix
from twicelook.photos.markets import Market
from twicelook.workspace.store.records import Content, Item, Output, Run


def outputs_of(item: Item, run: Run) -> dict[str, Output]:
    """A photo that could not be read has the same error in every market."""
    content = item.content
    if content.outputs:
        return content.outputs
    return {market: Output.of(content.result, content.stem) for market in run.settings.all_markets}


def ready_outputs(item: Item) -> dict[str, Output]:
    """As the decisions so far leave them."""
    return {
        market: each.model_copy(
            update={"stem": fitting_stem(each.stem), "suffix": stripped_suffix(each.suffix)}
        )
        for market, each in item.content.outputs.items()
        if each.picture and not (item.pending or item.content.rejected)
    }


def stem_for(market: Market, content: Content) -> str:
    """A photo keeps the name that it has had in a market."""
    if known := content.outputs.get(market.name):
        return known.stem
    if not content.result.sku:
        return content.stem
    name = listed_name(market, content.result.sku, number_of(content), content.identifier)
    return str(PurePosixPath(content.stem).with_name(name))


def number_of(content: Content) -> int:
    """Its place among its SKU's secondary images, which an imported photo has only in its name."""
    if content.result.role == "main":
        return 0
    return content.number or number_in(content.stem)
