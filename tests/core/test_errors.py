import pickle

from twicelook.core.errors import Advice, ImageError, InputError, Message
from twicelook.workspace.wording import for_pages

CHOOSE = Advice("Give {date_order} {order}.", order="{dmy}")


def test_each_interface_words_an_option_in_its_own_way():
    error = InputError("my--format {x}.csv is ambiguous.", CHOOSE)
    assert str(error) == "my--format {x}.csv is ambiguous. Give --date-order {dmy}."
    assert for_pages(error.message) == (
        "my--format {x}.csv is ambiguous. Give “Date order” {dmy}. Look under “More” in the upload form."
    )


def test_advice_that_no_field_can_follow_is_left_out_of_a_page():
    assert for_pages(Message("Some are difficult.", Advice("{ignore_difficult} skips them."))) == (
        "Some are difficult."
    )


def test_fields_survive_a_prefix_and_the_way_from_a_worker():
    warning = Message("a.csv:", Message("It is ambiguous.", CHOOSE))
    for each in (
        pickle.loads(pickle.dumps(warning)),
        pickle.loads(pickle.dumps(InputError(warning))).message,
    ):
        assert each == warning and "“Date order”" in for_pages(each)
    error = pickle.loads(pickle.dumps(ImageError("damaged_file", "It is cut short.")))
    assert (error.code, str(error), type(str(error))) == ("damaged_file", "It is cut short.", str)
