import pytest

from twicelook import TwicelookError
from twicelook.api.footage.shop_file import read_shop

LANE = '[[lane]]\nname = "a"\n'


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "shop.toml").write_bytes(text.encode())
        return read_shop(tmp_path / "shop.toml")

    return read


def test_shared_keys_paths_and_variables(read, tmp_path, monkeypatch):
    monkeypatch.setenv("CAMERA_PASSWORD", "s3cret")
    (tmp_path / "products").mkdir()
    shop = read(
        "\ufeffCatalog = 'products'\r\nprices = 'lists/prices.csv'\r\n"
        "[[Lanes]]\nname = 1\nsource = 'rtsp://kim:${CAMERA_PASSWORD}@127.0.0.1/a$b'\n"
        "scans = 'till.csv'\ndate-order = 'dmy'\nregion = [0, 0, 0.5, 1]\n"
        "[[Lanes]]\nname = 'Kasse Su\u0308d'\ncatalog = 'Lane, 2026-05-04'\n"
        "[[Lanes.zones]]\nkind = 'bag'\npoints = [[0, 0], [1, 0], [1, 1]]\n"
        "[webhook]\nurl = 'http://127.0.0.1/in'\nlanes = 'kasse süd'\nevents = ['Finding']\n"
        "[[mqtt]]\nurl = 'mqtt://127.0.0.1'\n"
    )
    first, second = shop.lanes
    assert (first.name, first.source) == ("1", "rtsp://kim:s3cret@127.0.0.1/a$b")
    assert {key: str(value) for key, value in first.options.items()} == {
        "catalog": str(tmp_path / "products"),
        "prices": str(tmp_path / "lists/prices.csv"),
        "scans": str(tmp_path / "till.csv"),
        "date_order": "dmy",
        "region": "(0.0, 0.0, 0.5, 1.0)",
    }
    assert (second.source, second.catalog_name) == (None, "Lane, 2026-05-04")
    assert second.options["zones"][0]["kind"] == "bag" and "catalog" not in second.options
    assert [(each.name, each.lanes, each.events) for each in shop.receivers] == [
        ("webhook", ["Kasse Süd"], ["finding"]),
        ("mqtt", [], []),
    ]
    assert "s3cret" not in repr(shop)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "1 to 64 lanes"),
        ("lane = 'a'", "a table of its own"),
        (LANE + "source = rtsp://kim:s3cret@host", "line 3"),
        ("[[lane]]\nsource = 'rtsp://kim:s3cret@host'", "Lane 1 needs a name"),
        ("[[lane]]\nname = 'a/#'", "Lane 1 needs a name"),
        (LANE + LANE.replace('"a"', '"A"'), "Two lanes are called a"),
        (LANE + "catalogue = 'x'", "catalogue is unknown. Is it catalog?"),
        (LANE + "threads = 'many'", "The lane a: threads"),
        (LANE + "source = 'kim:s3cret@host/video'", "is not a file"),
        (LANE + "source = 'rtsp://kim:s3cret/@host'", "%2F"),
        (LANE + "source = '${NO_SUCH_VARIABLE}'", "NO_SUCH_VARIABLE is not set"),
        (LANE + "scans = 'till.csv'", "a lane with a source"),
        (LANE + "[[webhook]]\nurl = 'host/s3cret'", "[[webhook]]: url"),
        (LANE + '[[webhook]]\nurl = "http://127.0.0.1"\ntoken = "s3cret\\n"', "one line of ASCII"),
        (LANE + "[[webhook]]\nurl = 'http://127.0.0.1'\nsecret = 's3cret!'", "Base64"),
        (LANE + "[[webhook]]\nurl = 'http://127.0.0.1'\nlanes = ['b']", "b is none of the lanes"),
        (LANE + "[[webhook]]\nurl = 'http://127.0.0.1'\nevents = ['alert']", "alert is none of the events"),
        (LANE + "[[webhook]]\nurl = 'http://127.0.0.1'\n" * 2, "Two receivers are called webhook"),
        (LANE + "[[mqtt]]\nurl = 'mqtt://kim:1/s3cret@127.0.0.1'", "ends after its port"),
        (LANE + "[[mqtt]]\nurl = 'mqtt://127.0.0.1'\ntopic = 'shop/#'", "no + or #"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is_repeated(read, text, cause):
    with pytest.raises(TwicelookError) as raised:
        read(text)
    assert cause in str(raised.value) and "s3cret" not in str(raised.value)
    assert str(raised.value).startswith("shop.toml")


def test_a_no_break_space_in_a_lanes_name_is_a_space(read):
    assert read('[[lane]]\nname = "Till\xa02"\n').lanes[0].name == "Till 2"
