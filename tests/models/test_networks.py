import shutil
from dataclasses import dataclass, replace

from twicelook import Networks, PhotoChecker, ProductCounter
from twicelook.demo.photos import table
from twicelook.models.dinov2 import Dinov2
from twicelook.models.sam2 import Sam2

HEADS = "finder", "decoder", "prints", "spotter"


@dataclass(frozen=True)
class Other:
    name: str = "other"
    encode = Dinov2().encode


def test_a_new_encoder_and_segmenter_reach_their_heads_each_time():
    networks = Networks.default()
    for encoder in Other("first"), Other("second"):
        networks = replace(networks, encoder=encoder, segmenter=Sam2(side=448))
        assert {getattr(networks, head).encoder for head in HEADS} == {encoder}
        assert networks.decoder.segmenter.side == 448


def test_a_head_that_was_given_its_own_encoder_keeps_it():
    default = Networks.default()
    mixed = replace(default, prints=replace(default.prints, encoder=Other("own")))
    changed = replace(mixed, encoder=Other("new"))
    assert (changed.prints.encoder.name, changed.spotter.encoder.name) == ("own", "new")


def test_both_engines_run_on_the_new_encoder_alone(shop, packshot, tmp_path, monkeypatch):
    folder, basket = shutil.copytree(shop / "catalog", tmp_path / "c"), min(shop.glob("baskets/*.jpg"))
    before, networks = ProductCounter(folder), replace(Networks.default(), encoder=Other())
    expected = before.count(basket).basket
    monkeypatch.delattr(Dinov2, "encode")
    counter = ProductCounter(folder, networks=networks)
    assert counter.catalog.encoder.name != before.catalog.encoder.name
    count = counter.count(basket)
    photo = PhotoChecker("amazon", networks=networks).check(packshot(ground=table(), height=760))
    assert count.basket == expected and photo.verdict == "fixed"
    assert [step.error for step in (*count.steps, *photo.steps) if step.error] == []
