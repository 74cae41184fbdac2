import io
import json

import pytest

from twicelook.workspace.checkout.coco_export import CocoExport
from twicelook.workspace.checkout.comparisons import compare
from twicelook.workspace.checkout.label_reading import add_labelled
from twicelook.workspace.checkout.labels import correct_labels
from twicelook.workspace.intake.uploads import Submission
from twicelook.workspace.jobs import steps
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import all_items, recount, set_state
from twicelook.workspace.store.records import Reading, Settings
from twicelook.workspace.store.runs import change_run, get_run, get_summary


class Site:
    """A workspace whose jobs are done in the test's own process."""

    def __init__(self, workspace):
        self.workspace = workspace

    def read(self, function, *arguments):
        return self.workspace.read(function, *arguments)

    def items(self, id):
        return self.read(lambda db: list(all_items(db, id)))

    def done(self, id):
        run = self.read(get_run, id)
        steps.prepare(self.workspace, run)
        states = {
            item.id: steps.work(self.workspace, run, item.id) for item in self.items(id) if item.pending
        }
        with self.workspace.writing() as db:
            for item, state in states.items():
                set_state(db, item, state, pending=False)
            recount(db, id)
            change_run(db, id, state="done")
        return id

    def dataset(self, files, **reading):
        sent = Submission("kim", upload(files), settings=Settings(reading=Reading(**reading)))
        return self.done(add_labelled(self.workspace, "dataset", sent))

    def catalog(self, file):
        return self.done(
            add_labelled(
                self.workspace, "catalog", Submission("kim", upload({file.name: file.read_bytes()}), "shop")
            )
        )

    def predictions(self, dataset, files, name=""):
        return self.done(
            add_labelled(self.workspace, "predictions", Submission("kim", upload(files), name), dataset)
        )

    def comparison(self, dataset, *predictions):
        return self.read(get_summary, self.done(compare(self.workspace, "kim", dataset, predictions)))

    def compared(self, dataset, results):
        return self.comparison(dataset, self.predictions(dataset, {"model.json": results}))

    def correct(self, image, labels):
        return correct_labels(self.workspace, "kim", image.id, labels, None)

    def export(self, id, version=None, part=CocoExport.whole):
        document = self.read(lambda db: part(CocoExport(self.workspace, db, id, version)))
        return json.loads(json.dumps(document))


def upload(files):
    return [
        (name, io.BytesIO(data if isinstance(data, bytes) else json.dumps(data).encode()))
        for name, data in files.items()
    ]


@pytest.fixture
def site(tmp_path):
    return Site(Workspace.open(tmp_path / "home"))
