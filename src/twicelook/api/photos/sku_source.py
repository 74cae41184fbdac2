"""Where a run's SKUs come from, if it has any: a manifest, or a way to group the photos."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from twicelook.api.photos.casting import Casting
from twicelook.api.photos.grouping import Grouping, Items, group
from twicelook.api.photos.inputs import Entry
from twicelook.api.photos.manifest import apply_items, apply_manifest
from twicelook.core.errors import InputError
from twicelook.photos.checker import PhotoChecker


@dataclass(frozen=True)
class SkuSource:
    casting: Casting
    named: Sequence[Entry]
    manifest: Path | None
    grouping: Grouping | None

    @cached_property
    def items(self) -> Items:
        assert self.grouping is not None
        paths = [entry.path for entry in self.named]
        views = self.casting.views(paths, in_full=True) if self.grouping == "auto" else {}
        if any(view and not view.features for view in views.values()):
            raise InputError("Grouping by look needs the models. Run `twicelook models` with a connection.")
        return group(
            self.grouping,
            [each.absolute() for each in paths],
            {each.absolute(): view for each, view in views.items()},
        )

    def entries(
        self, checker: PhotoChecker, entries: Sequence[Entry], earlier: Sequence[Entry] = ()
    ) -> list[Entry]:
        if self.manifest:
            entries = apply_manifest(self.manifest, entries, checker.market, earlier)
        if self.grouping:
            entries = apply_items(self.items, entries, checker.market)
        return self.casting.arrange(checker, entries)
