"""Messages as the workspace words them. Its forms have fields where the command line has flags."""

from twicelook.core.errors import Advice, Message
from twicelook.core.files import as_text
from twicelook.photos.markets import shipped_markets

FIELDS = {
    "format": "Format",
    "names": "Class names",
    "split": "Split",
    "image_ids": "Image ids",
    "skip_unlabelled": "Pass over other pictures",
    "columns": "Columns",
    "date_order": "Date order",
    "item_list": "List of items",
    "time_format": "Time format",
    "void_codes": "Void codes",
}
"""The labels of the fields under "More" in the upload forms, by option."""
_INSTEAD = {
    "images": "Upload the pictures together with the labels.",
    "conf": "The workspace counts boxes that score 0.5 or more, on a scale from 0 to 1.",
}
"""What takes the place of advice about an option that has no field. Other such advice is left out."""


def for_pages(message: str) -> str:
    said, names_a_field = [], False
    for sentence in Message(message).sentences:
        if not isinstance(sentence, Advice):
            said.append(sentence)
        elif lacking := [option for option in sentence.options if option not in FIELDS]:
            said += [_INSTEAD[option] for option in lacking if option in _INSTEAD]
        else:
            said.append(sentence.worded(f"“{FIELDS[option]}”" for option in sentence.options))
            names_a_field |= bool(sentence.options)
    return as_text(" ".join(said + ["Look under “More” in the upload form."] * names_a_field) or message)


def market_title(name: str) -> str:
    """An imported batch may have been checked for a profile of the user's own, known only by name."""
    return shipped_markets()[name].title if name in shipped_markets() else name
