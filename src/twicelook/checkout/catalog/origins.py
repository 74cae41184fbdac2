"""Which pictures a catalog's references were taken from, so that no score on them passes for a fair one."""

from collections.abc import Iterable
from functools import cached_property

from twicelook.checkout.catalog.store import CatalogStore, has_table
from twicelook.checkout.seen_pictures import Origin, reference_id
from twicelook.core.keys import UNKNOWN
from twicelook.datasets.labelled import Corners


class CatalogOrigins(CatalogStore):
    def taken_from(self, origin: Origin) -> list[str]:
        """The sources of the references that are recorded as coming from this picture."""
        found = (
            source for digest in (origin.file, origin.pixels) for source in self._by_origin.get(digest, ())
        )
        return list(dict.fromkeys(found))

    def enrolled_from(self, data: bytes, labels: Iterable[tuple[str, Corners]]) -> list[str]:
        """The sources of a picture file's labels that were enrolled before origins were recorded.

        A reference's id is a hash of its SKU, its box and its file, so it proves where it came from.
        """
        ids = (reference_id(sku, box, data) for sku, box in labels) if self.unrecorded else ()
        return [self.unrecorded[id] for id in ids if id in self.unrecorded]

    @cached_property
    def _by_origin(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for _, source, *digests in self._origins:
            for digest in filter(None, digests):
                found.setdefault(digest, []).append(source)
        return found

    @cached_property
    def unrecorded(self) -> dict[str, str]:
        """By id, the source of each labelled box that has no recorded origin."""
        recorded = {id for id, *_ in self._origins}
        listed = zip(self.index.ids, self.index.sources, strict=True)
        return {id: source for id, source in listed if "#" in source and id not in recorded}

    @cached_property
    def _origins(self) -> list[tuple[str, str, str, str]]:
        with self._opened() as db:
            query = "select id, source, file, pixels from refs join origins using (id) where sku != ?"
            query += " order by source"
            return db.execute(query, [UNKNOWN]).fetchall() if has_table(db, "origins") else []
