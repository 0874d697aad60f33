import csv
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contour_classifier.errors import InputError
from contour_classifier.tables import parse_accept, read_table, workbook, write_table
from support.predictions import create_prediction, create_result

TEXTS = st.lists(st.text("=+-@' \t\r\n\",;aé肝\x1b", max_size=6) | st.just("_x0041_"), max_size=5)
PROFILE_COLUMNS = (["standard_name"], ["synonyms", "output_name"])


@pytest.fixture
def read_profile_table(tmp_path):
    def read_content(content, **options):
        path = tmp_path / "profile.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, *PROFILE_COLUMNS, **options)

    return read_content


@pytest.fixture(scope="module")
def openpyxl():
    return pytest.importorskip("openpyxl")


@settings(derandomize=True, deadline=None, max_examples=50)
@given(TEXTS)
def test_csv_round_trips_text_and_holds_no_formula(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    write_table(path, ["id", "name"], ({"id": index, "name": text} for index, text in enumerate(texts)))
    with path.open(encoding="utf-8-sig", newline="") as stream:
        assert not any(name.lstrip().startswith(tuple("=+-@")) for _, name in csv.reader(stream))
    assert [row["name"] for row in read_table(path, ["id", "name"]).rows] == [text.strip() for text in texts]


@settings(derandomize=True, deadline=None, max_examples=20)
@given(TEXTS)
def test_xlsx_round_trips_text(openpyxl, tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("table") / "table.xlsx"
    write_table(path, ["id", "name"], ({"id": index, "name": text} for index, text in enumerate(texts)))
    assert [row["name"] for row in read_table(path, ["id", "name"]).rows] == [text.strip() for text in texts]


def test_xlsx_has_filter_frozen_header_accept_list_and_text_cells(openpyxl, tmp_path):
    rows = [{"name": "=1+1", "accept": "yes", "count": 7, "volume": 1.5}, {"name": "#N/A"}]
    write_table(tmp_path / "table.xlsx", ["name", "accept", "count", "volume"], rows, numeric_columns=["volume"])
    sheet = openpyxl.load_workbook(tmp_path / "table.xlsx").active
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:D3")
    (validation,) = sheet.data_validations.dataValidation
    assert (validation.type, validation.formula1, str(validation.sqref)) == ("list", '"yes,no"', "B2:B3")
    cells = [(cell.value, cell.data_type, cell.number_format) for cell in (*sheet[2], sheet["A3"])]
    assert cells == [("=1+1", "s", "@"), ("yes", "s", "@"), ("7", "s", "@"), (1.5, "n", "General"), ("#N/A", "s", "@")]
    assert sheet.column_dimensions["B"].number_format == "@"


def test_xlsx_is_read_from_the_one_visible_worksheet_with_the_header(openpyxl, tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "table.xlsx"
    book.active.append(["Read me first"])
    sheet = book.create_sheet("decisions")
    for row in (["Study 12"], [], [None, "Name", "Accept"], [None, 7000, True]):
        sheet.append(row)
    book.save(path)
    (row,) = read_table(path, ["name", "accept"]).rows
    assert (row.line, row["name"], parse_accept(row["accept"])) == (4, "7000", True)
    copy = book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(InputError, match="several worksheets"):
        read_table(path, ["name", "accept"])
    copy.sheet_state = "hidden"
    book.save(path)
    assert len(read_table(path, ["name", "accept"]).rows) == 1


def test_invalid_and_oversized_workbooks_are_refused(openpyxl, read_profile_table, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"not a valid \.xlsx"):
        read_profile_table(b"PK\x03\x04truncated")
    with pytest.raises(InputError, match=r"an \.xls or"):
        read_profile_table(b"\xd0\xcf\x11\xe0")
    with zipfile.ZipFile(tmp_path / "large.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", bytes(20_000))
    with pytest.raises(InputError, match="when uncompressed"):
        read_table(tmp_path / "large.xlsx", ["name"], max_bytes=1000)
    monkeypatch.setattr(workbook, "MAX_ROW_COUNT", 3)
    with pytest.raises(InputError, match="limit of 3 rows"):
        write_table(tmp_path / "long.xlsx", ["name"], [{"name": "a"}] * 3)


def test_xlsx_without_openpyxl_names_the_alternative(read_profile_table, monkeypatch):
    monkeypatch.setattr(workbook, "is_xlsx_available", lambda: False)
    with pytest.raises(InputError, match=r"needs the package openpyxl.*CSV UTF-8"):
        read_profile_table(b"PK\x03\x04")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("separator", ",;\t")
def test_unicode_encodings_and_separators_are_equivalent(read_profile_table, encoding, separator):
    text = "Our names\r\n\r\nStandard Name,SYNONYMS\r\nParotid, ślinianka \r\n,\r\nStandard Name,SYNONYMS\r\n"
    (row,) = read_profile_table(text.replace(",", separator).encode(encoding)).rows
    assert (row.line, row["standard_name"], row["synonyms"], row["output_name"]) == (4, "Parotid", "ślinianka", "")


@pytest.mark.parametrize(
    ("encoding", "text"), [("cp1250", "ślinianka"), ("cp1251", "околоушная"), ("cp1252", "glándula"), ("gbk", "腮腺")]
)
def test_a_legacy_code_page_is_refused_only_in_cells_that_are_read(read_profile_table, encoding, text):
    content = f"standard_name;synonyms;note\nBrain;hirn;{text}\nParotid;{text};\n".encode(encoding)
    ascii_row, ambiguous_row = read_profile_table(content).rows
    assert ascii_row["synonyms"] == "hirn"
    with pytest.raises(InputError, match=r"encoding.*synonyms column.*CSV UTF-8"):
        ambiguous_row["synonyms"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("standard_name,synonyms,output\nBrain,a,b", '"output" is unknown; did you mean output_name'),
        ("standard_name;synomyms\nBrain;a", '"synomyms" is unknown; did you mean synonyms'),
        ("Title\nstandart name;synonyms\nBrain;a", 'Line 2 .* "standart name" is unknown; did you mean standard_name'),
        ("standard_name,synonyms,Synonyms\nBrain,a,b", "more than one synonyms column"),
        ("organ,synonyms\nBrain,a", "header row that names standard_name"),
        ("", "header row that names standard_name"),
        ("standard_name,synonyms\nBrain,a,b", "Line 2 .* more cells"),
        ('standard_name,synonyms\nBrain,"a\nHeart,b\n', "Line 2 .* quotation mark is not closed"),
        ("standard_name".encode("utf-16") + b"\0", "neither UTF-8 nor UTF-16"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(read_profile_table, content, message):
    with pytest.raises(InputError, match=message):
        read_profile_table(content)


def test_other_columns_are_listed_if_they_hold_data(read_profile_table):
    table = read_profile_table("standard_name,synonyms,synonyms checked,Ausgabe,,unused\nBrain,a,x,b,c,\n")
    assert table.ignored_headings == ["synonyms checked", "Ausgabe", "column 5"]


def test_aliases_and_a_default_column(read_profile_table):
    options = {"aliases": {"structure": "standard_name"}, "default_column": "standard_name"}
    for content in ("Structure\nBrain\nHeart", "Brain\n\nHeart\n"):
        assert [row["standard_name"] for row in read_profile_table(content, **options).rows] == ["Brain", "Heart"]


def test_a_table_past_the_size_limit_is_refused(read_profile_table):
    with pytest.raises(InputError, match="larger"):
        read_profile_table("standard_name\n" * 100, max_bytes=100)


def test_an_unknown_accept_value_is_refused():
    with pytest.raises(InputError, match='accept is "maybe"'):
        parse_accept("maybe")


@pytest.mark.parametrize("width", [60, 80, 120])
def test_a_result_prints_within_its_width_with_control_characters_escaped(width):
    result = create_result(
        [("\x1b[2J\n[b]", create_prediction(None)), ("Lens_L", create_prediction("Lens_R")), ("bolus", None)]
    )
    lines = result.table(width).splitlines()
    assert all(len(line) <= width and line.isprintable() for line in lines)
    assert str(result).index("Lens_R") < str(result).index(r"\x1b[2J\n[b]")
