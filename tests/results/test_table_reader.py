"""A table reads the same however it was saved, and what is ambiguous is refused."""

from contextlib import suppress
from pathlib import Path

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from vigen.errors import InputError
from vigen.results.reading.table_reader import read_table

CLEAN = "name,train_seed,value\nCafé,1,12.5\nNA,2,-1.234\n007,3,1500\n"
EXPECTED = [("Café", 1, 12.5), ("NA", 2, -1.234), ("007", 3, 1500)]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SPELLINGS = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": CLEAN.replace("\n", "\r").encode(),
    "semicolons and decimal commas": GERMAN.encode(),
    "thousands with a point": GERMAN.replace("1500", "1.500").encode(),
    "thousands with a comma": CLEAN.replace("1500", '"1,500"').encode(),
    "thousands with a space": GERMAN.replace("1500", "1\u202f500,00").encode(),
    "quoted decimal commas": CLEAN.replace("12.5", '"12,5"').replace("-1.234", '"-1,234"').encode(),
    "separator line": f"sep=;\n{GERMAN}".encode(),
    "title": f"Scores, by name; value\n\n{CLEAN}".encode(),
    "empty rows": CLEAN.replace("\n", "\n,,\n\n").encode(),
    "letter case": CLEAN.replace("name,train_seed", "NAME,Train Seed").encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()).encode(),
    "seeds as floats": CLEAN.replace(",1,", ",1.0,").encode(),
    "typographic minus": CLEAN.replace("-", "\u2212").encode(),
    "repeated header": CLEAN.replace("NA", "name,train_seed,value\nNA").encode(),
    "comment": f"{CLEAN}# from the second attempt\n".encode(),
}


def read(content=None):
    path = Path("table")
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    table = read_table(path, ["name", "train_seed", "value"])
    return [
        (r.text("name"), r.integer("train_seed"), r.number("value", percent=True)) for r in table
    ]


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    return book


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_result(spelling):
    assert read(SPELLINGS[spelling]) == EXPECTED


def test_a_workbook_with_a_cover_sheet_and_a_title():
    workbook([["Read me"]], [["Scores"], [], ["Name", "Train seed", "Value"], *EXPECTED]).save(
        "table"
    )
    assert read() == EXPECTED


def test_merged_and_percent_cells_read_as_they_look():
    book = workbook([["name", "train_seed", "value"], ["a", 1, 0.455], [None, 2, 3]])
    book.worksheets[1].merge_cells("A2:A3")
    book.worksheets[1]["C2"].number_format = "0.0%"
    book.save("table")
    assert read() == [("a", 1, 45.5), ("a", 2, 3)]


def test_two_sheets_of_scores_are_ambiguous():
    rows = [["name", "train_seed", "value"], *EXPECTED]
    workbook(rows, rows).save("table")
    with pytest.raises(InputError, match="each of the sheets"):
        read()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name;train_seed;value\na;1;1.234\n", "line 2.*could be 1.234 or 1234"),
        ('name,train_seed,value\na,1,"1,234"\n', "line 2.*could be 1.234 or 1234"),
        ("name,train_seed,value\na,1,12,5\n", "line 2.*more cells than headings"),
        ("name,train_seed,value\na,1\n", "line 2.*'value' is empty"),
        ("name,train_seed,value\na,1,nan\n", "not a number"),
        ("name,train_seed,value\na,1,1e999\n", "not a number"),
        ("name,train_seed,value\na,1.5,1\n", "whole number"),
        ("name,value\na,1\n", "no column 'train_seed'"),
        ("name,train_seed,value,Value\n", "two columns for 'value'"),
        ("", "is empty"),
        (b"PK\x03\x04 cut short", "not a readable XLSX"),
        (b"\xd0\xcf\x11\xe0", "Save it as XLSX"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.floats(allow_nan=False, allow_infinity=False),
    st.sampled_from([(",", "."), (";", ","), ("\t", ".")]),
)
def test_any_number_reads_back(number, marks):
    delimiter, decimal_mark = marks
    lines = [["name", "train_seed", "value"], ["a", "1", "0.5"], ["a", "2", repr(number)]]
    text = "\n".join(
        delimiter.join(cell.replace(".", decimal_mark) for cell in line) for line in lines
    )
    assert read(text)[1][2] == number


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.binary(max_size=30), st.integers(0, len(CLEAN)))
def test_damage_gives_rows_or_a_message(damage, place):
    with suppress(InputError):
        rows = read(CLEAN.encode()[:place] + damage + CLEAN.encode()[place:])
        assert all(isinstance(value, float) for *_, value in rows)
