import pytest

from twicelook.core.errors import InputError
from twicelook.core.tables import read_table, table_bytes

FIELDS = {"sku": ["product name"], "price": ["unit price"]}


@pytest.fixture
def read(tmp_path):
    def reader(text):
        path = tmp_path / "list.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, FIELDS, ["sku", "price"])

    return reader


@pytest.mark.parametrize(
    "text",
    [
        "sku,price\ntea,1.5\ncafé,1200\n",
        "\ufeffSKU;Price\r\ntea;1,5\r\ncafé;1.200,00\r\n",
        "sep=;\nPrice list, May\n\n Product_Name ; Unit Price (EUR) \n;\ntea;1,50\ncafé;1 200\n;\n",
        "price\tnote\tsku\n1.5\t\ttea\n1200\ta, b\tcafé",
        'sku, price,\ntea, 1.50,\nsku, price,\ncafé, "1,200",\n',
        "sku|price\rtea|15E-1\rcafé|1'200\r",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    table = read(text)
    assert [(row["sku"], table.number(row, "price")) for row in table.rows] == [("tea", 1.5), ("café", 1200)]


def test_rows_know_their_line_and_absent_cells_are_empty(read):
    rows = read('Title\n\nsku,price\n"two\nlines",1\n\ntea\n').rows
    assert [(row.line, row["price"], row["role"]) for row in rows] == [(4, "1", ""), (7, "", "")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("sku,cost\ntea,1", "no price column"),
        ("sku,price (EUR),price (USD)\ntea,1,2", "two columns"),
        ("sku,price\ntea,1,5", "line 2: 3 cells"),
        ('sku,price\n"tea,1\nrice,2\noil,3\n', "line 2: a quote"),
        ('sku\tprice\ntea\t"1\nrice\t2\n', "line 2: a quote"),
        ('sku,price,title\ntea,1,"Big\nrice,2,"Small\noil,3,x\n', "line 2: a quote"),
        ('sku,price,title\noil,3,x\ntea,1,"Big\nrice,2,tray 12"\n', "line 3: a quote"),
        ('sku;price;title\ntea;1;"Big\nrice;2;12" tray\n', "line 2: a quote"),
        ("sku,price\ncafé,1".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sku;price\ntea;1.200", "could be 1.2 or 1200"),
        ('sku,price\ntea,"1,200"', "could be 1.2 or 1200"),
        ("sku,price\ntea,NaN", "line 2: price is 'NaN', not a number"),
        ("sku,price\ntea,", "price is empty"),
    ],
)
def test_a_doubtful_number_is_not_guessed(read, text, cause):
    table = read(text)
    with pytest.raises(InputError, match=cause):
        table.number(table.rows[0], "price")


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "cell",
    ["Red, glossy.\nHolds 300 ml.\nOven, grill, hob.", 'A 12" tray\r\n\r\nS,M,L,XL', "a; b; c\nd; e; f\ng"],
)
def test_a_cell_may_have_many_lines(read, separator, cell):
    quoted = '"' + cell.replace('"', '""') + '"'
    rows = [("sku", "price", "text"), ("tea", "1", quoted), ("rice", "2", "x")]
    table = read("\n".join(map(separator.join, rows)))
    assert [row.cells for row in table.rows] == [["tea", "1", cell], ["rice", "2", "x"]]


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr("twicelook.core.files.MAX_TEXT_BYTES", 5)
    with pytest.raises(InputError, match="larger than the limit"):
        read("sku,price\n")


def test_text_that_looks_like_a_formula_stays_text():
    written = table_bytes(["a", "b", "c", "d"], [["=1+1", " @x", -2, None]])
    assert written == b"\xef\xbb\xbfa,b,c,d\r\n'=1+1,' @x,-2,\r\n"
