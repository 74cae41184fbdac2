from twicelook.photos.records import PhotoResult
from twicelook.workspace.photos.overview import overview_of
from twicelook.workspace.store.items import NewItem, all_items, set_state
from twicelook.workspace.store.records import Content, Output, Settings, State
from twicelook.workspace.store.runs import Draft, get_run, insert_run


def test_an_overview_is_kept_until_a_photo_changes(workspace):
    photo = PhotoResult(file="image.jpg", verdict="pass", sku="MUG")
    content = Content(photo=photo, outputs={"ebay": Output.of(photo, "image", ".jpg", "ready")})
    photos = [NewItem("image.jpg", State(verdict="pass", content=content), pending=False)] * 3
    with workspace.writing() as db:
        draft = Draft(
            "batch", workspace.blobs("batch"), "Mugs", settings=Settings(market="ebay"), items=photos
        )
        insert_run(db, draft, "photos", "kim", uploaded=True, state="done")
        first = overview_of(db, run := get_run(db, "batch"))
        assert first.listings["ebay"][0].files == ["image.jpg", "image (2).jpg", "image (3).jpg"]
        assert overview_of(db, run) is first
        item = next(all_items(db, "batch"))
        item.content.rejected = True
        set_state(db, item.id, item.state)
        assert (first.ready, overview_of(db, run).ready) == ({"ebay": 3}, {"ebay": 2})
