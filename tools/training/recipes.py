"""How each shipped network is made, and from what."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import sources
from caches import HERE, code_digest, digest, module_file

from twicelook.core.errors import InputError
from twicelook.models.runtime import GRAPHS


@dataclass(frozen=True)
class Recipe:
    commands: tuple
    """Each is a module and its arguments. Words in capitals stand for folders."""
    ships: tuple = ()
    """Its files in the package."""
    needs: tuple = ()
    """The recipes whose results it reads."""
    sources: tuple = ()
    data: tuple = ()
    """What it reads of the data folder."""
    labels: tuple = ()
    """What it reads of this folder, besides code."""
    keeps: str = ""
    """If it ships nothing, the pattern of its results in its own folder."""
    folder: str = ""
    """The name of that folder, unless it is named by the recipe's key."""

    @property
    def modules(self):
        return [command.split()[0] for command in self.commands]

    @property
    def reads_listings(self):
        return any("LISTINGS" in command for command in self.commands)


def _photos(*names):
    return tuple(f"photos/{name}" for name in names)


ON_WHITE, GOODS = _photos("small-on-white", "transparent"), _photos("duts-goods.txt")
MATERIAL = ON_WHITE + _photos("styled", "clothing", "scenes", "real-blur")
SHOP_GOODS = *GOODS, "checkout/cardboard"
PRETRAINED = "encoders", "sam-decoder"
UNSPLASH = "unsplash-decor", "unsplash-designs", "unsplash-interiors"

# Each comes after those that it needs.
RECIPES = {
    "encoders": Recipe(
        ("pretrained.encoders",),
        ships=tuple(
            f"{kind}{name}.{part}"
            for kind in ("", "float-")
            for name in ("dino", "sam-encoder")
            for part in ("onnx.gz", "weights")
        ),
    ),
    "sam-decoder": Recipe(("pretrained.sam_decoder",), ships=("sam-decoder.onnx.gz", "sam-decoder.weights")),
    "edges": Recipe(("photos.edges DATA WORK",), ships=("edges.onnx",), data=MATERIAL),
    "lettering": Recipe(
        ("photos.lettering DATA WORK",), ships=("lettering.onnx",), sources=("fonts",), data=MATERIAL
    ),
    "scores": Recipe(
        ("photos.scores DATA WORK",),
        ships=("burnt-out.onnx", "truncated.onnx"),
        sources=("duts",),
        data=ON_WHITE + GOODS,
    ),
    "glass": Recipe(
        ("subject.glass DATA WORK",),
        ships=("glass.npy",),
        needs=("encoders",),
        sources=("duts",),
        labels=("subject/glass-labels.json",),
    ),
    "subject": Recipe(
        ("subject.train DATA WORK",),
        ships=("subject.onnx",),
        needs=PRETRAINED,
        sources=("duts", "grocery", "clothing", "barcodes", "clip-art", "fonts", *UNSPLASH),
        data=GOODS + _photos("styled", "scenes", "transparent"),
        labels=("subject/labels.json",),
    ),
    "spotter": Recipe(
        ("spotter.train DATA WORK",),
        ships=("spotter.onnx",),
        needs=PRETRAINED,
        sources=("duts", "grocery", "piles"),
        data=MATERIAL + SHOP_GOODS,
        labels=("prompts.json", "piles.csv"),
    ),
    "stock": Recipe(
        (
            "cutout.prepare PHOTOS CLONES CACHE STOCK",
            "cutout.gaps STOCK",
            "cutout.garments CLONES CACHE STOCK",
        ),
        keeps="*.zip",
        needs=PRETRAINED,
        sources=("duts", "furniture", "bicycles", "silhouettes", "houses", "clothing"),
        data=MATERIAL + GOODS,
        labels=("prompts.json", "more-goods.txt", "cutout/garments.csv"),
    ),
    "rounds": Recipe(
        tuple(f"cutout.train {name} STOCK ROUNDS" for name in ("both", "finder")),
        keeps="*/*.safetensors",
        folder="cutout",
        needs=(*PRETRAINED, "stock"),
    ),
    "cutout": Recipe(("cutout.export ROUNDS",), ships=("finder.onnx", "decoder.onnx"), needs=("rounds",)),
    "prints": Recipe(
        ("prints.train DATA WORK",),
        ships=("prints.npz",),
        needs=("encoders", "spotter", "cutout"),
        sources=("grocery", "dreambooth", "piles"),
        data=("checkout/cardboard",),
        labels=("piles.csv",),
    ),
    "counting": Recipe(
        ("counting.fit DATA WORK",),
        ships=("counting.json",),
        needs=(*PRETRAINED, "edges", "subject", "cutout", "spotter", "prints"),
        sources=("piles",),
        data=("checkout/shops",),
    ),
    "damage": Recipe(
        ("cutout.damage PHOTOS LISTINGS CLONES CACHE",),
        ships=("damage.json",),
        needs=(*PRETRAINED, "edges", "scores", "glass", "subject", "cutout"),
        sources=("duts", "murecom", "clothing"),
        data=GOODS + _photos("second-hand"),
        labels=("cutout/sellers.csv", "cutout/masks.zip"),
    ),
    "items": Recipe(
        ("photos.items PHOTOS LISTINGS",),
        ships=("items.json",),
        needs=("encoders", "scores", "subject", "cutout"),
        data=_photos("clothing"),
        labels=("photos/mains.csv",),
    ),
}


@dataclass(frozen=True)
class Job:
    """A recipe, with the folders in which it is carried out."""

    name: str
    data: Path
    work: Path
    listings: Path | None = None

    @property
    def recipe(self):
        return RECIPES[self.name]

    @property
    def photos(self):
        return self.data / "photos"

    @property
    def clones(self):
        return self.work / "clones"

    @property
    def cache(self):
        return self.work / "cache"

    def other(self, name):
        return Job(name, self.data, self.work, self.listings)

    def source(self, name):
        """A repository's folder, or the files of Debian's packages."""
        if name not in self.recipe.sources:
            raise KeyError(f"The recipe of {self.name} does not name the source {name}.")
        is_packaged = "packages" in sources.entry(name)
        return sources.files_of(name) if is_packaged else sources.folder_of(name, self.clones, self.cache)

    def inputs(self):
        """The files and folders that it reads and no recipe makes. A missing one is an error."""
        recipe = self.recipe
        if recipe.reads_listings and not self.listings:
            raise InputError(f"{self.name} is fitted on sellers' photos, so give LISTINGS.")
        paths = [*(self.data / each for each in recipe.data), *(HERE / each for each in recipe.labels)]
        paths += [self.listings] * recipe.reads_listings
        if missing := [path for path in paths if not path.exists()]:
            raise InputError(f"{self.name} needs {missing[0]}, which does not exist.")
        return paths

    def key(self):
        """Of everything that decides its result."""
        recipe = self.recipe
        return digest(
            recipe.commands,
            [code_digest(module_file(module)) for module in recipe.modules],
            self.inputs(),
            [sources.content(name) for name in recipe.sources],
            [self.other(name).results() for name in recipe.needs],
        )

    def folder(self):
        """For its checkpoints, and results that are not shipped."""
        return self.work / (self.recipe.folder or f"{self.name}-{self.key()}")

    def results(self):
        """Those that exist."""
        if self.recipe.keeps:
            return sorted(self.folder().glob(self.recipe.keeps))
        return [GRAPHS / name for name in self.recipe.ships if (GRAPHS / name).exists()]


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the shared data folder")
    parser.add_argument("work", type=Path, help="the folder for sources, caches and checkpoints")
    return parser
