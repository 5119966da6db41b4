import io
import zipfile
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wildspeed.errors import TableError
from wildspeed.tables import headers, read_table, sheets, write_csv
from wildspeed.tables.columns import read_columns
from wildspeed.tables.deployments import place_fields, read_card_rows
from wildspeed.tables.numbers import AmbiguousCellError, parse_number
from wildspeed.tables.times import parse_stamp
from wildspeed.tables.vocabulary import FIX_HEADERS, MARK_HEADERS

WANTED = ("species", "speed_m_s")


@pytest.fixture
def table(tmp_path):
    def read(text, required=(), **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return read_table(path, required, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "species,speed_m_s\nred fox,0.25\nhérisson,1.5\n",
        "\ufeffspecies,speed_m_s\r\nred fox,0.25\r\nhérisson,1.5",
        "species;speed_m_s\nred fox;0,25\nhérisson;1,5\n",
        "sep=;\nspecies;speed_m_s\nred fox;0,25\nhérisson;1,5\n",
        "species\tspeed_m_s\rred fox\t.25\rhérisson\t15e-1\r",
        'species,speed_m_s\n"red fox","0,25"\n"hérisson","1,5"\n',
        "Survey, spring\n\n Species , Speed (m/s) \n\nred\u00a0fox , 0.25\n,\nhe\u0301risson,1.5\n",
        ",species,speed_m_s,\n,red fox,0.25,\n,hérisson,1.5,,\n",
        "species,speed_m_s\nred fox,0.25\n\ufeffspecies,speed_m_s\nhérisson,1.5\n",
        "species,speed_m_s\nred fox,0.25\n# checked\nhérisson,1.5\nTotal,1.75\n\nPreliminary\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(table, text):
    read = table(text, WANTED)
    assert read.text("species") == ["red fox", "hérisson"]
    assert read.numbers("speed_m_s").tolist() == [0.25, 1.5]


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("data")
    sheet.append(["Species", "Speed m/s", "time"])
    sheet.append(["fox", 1.234, datetime.fromisoformat("2024-02-01T03:04:05")])
    book.save(tmp_path / "a.xlsx")
    read = read_table(tmp_path / "a.xlsx", WANTED)
    assert read.numbers("speed_m_s").tolist() == [1.234]
    assert read.times("time").unix_s[0] == datetime(2024, 2, 1, 3, 4, 5, tzinfo=UTC).timestamp()

    book.copy_worksheet(sheet)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(TableError, match="more than one sheet"):
        read_table(tmp_path / "a.xlsx", WANTED)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("species,pace\nfox,1\n", "no column named speed_m_s"),
        ("species,speed_m_s\nfox,0,25\n", "line 2 has 3 cells"),
        ('species,speed_m_s\nfox,1\n"fox,2\nfox,3\n', "line 3.*quotation mark"),
        ("species,speed_m_s\nfox,1\n\nfox,fast\n", "line 4: speed_m_s 'fast' is not a number"),
        ("species,speed_m_s\nfox,inf\n", "not a number"),
        ("species,speed_m_s\nfox,1_0\n", "not a number"),
        ('species,speed_m_s\nfox,"1,234"\n', "decimals or grouped thousands"),
        ("species,speed_m_s,Speed m/s\nfox,1,2\n", "two columns"),
        ("species,speed_m_s\nhérisson,1\n".encode("cp1252"), "UTF-8"),
    ],
)
def test_a_doubtful_table_gets_a_message_that_names_the_cause(table, text, cause):
    with pytest.raises(TableError, match=cause):
        table(text, WANTED).numbers("speed_m_s")


def test_an_oversized_table_is_refused(table, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_TABLE_BYTES", 10)
    with pytest.raises(TableError, match="limit"):
        table("species,speed_m_s\n")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("u;v\n1.234;0,5\n", 1234),
        ("u;v\n1.234;0.5\n", 1.234),
        ("u;v\n1,234;7\n", 1.234),
        ('u,v\n"1,234",0.5\n', 1234),
        ("u;v\n1 234,5;7\n", 1234.5),
        ("u;v\n−1.234.567;7\n", -1234567),
    ],
)
def test_the_rest_of_the_table_decides_a_grouped_number(table, text, expected):
    assert table(text, ["u"]).numbers("u").tolist() == [expected]


def test_unreadable_cells_can_be_counted_instead(table):
    unreadable = []
    numbers = table("u,v\n1,1\n1..2,1\nNA,1\n", ["u"]).numbers("u", unreadable=unreadable)
    np.testing.assert_array_equal(numbers, [1, np.nan, np.nan])
    assert unreadable == [1]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-25T18:45:00",
        "2024-03-25 18:45",
        "2024/3/25 6:45 PM",
        "2024:03:25 18:45:00",
        "25/03/2024 18:45",
        "3/25/24 6:45:00 p.m.",
        "25.03.2024 18.45",
        "2024-03-25 18.45",
        "25-Mar-2024 18:45",
        "March 25, 2024 at 6:45 pm",
        "20240325T184500",
        "45376.78125",
        "2024-03-25 13:45:00 -0500",
        "2024-03-25 18:45:00 UTC",
    ],
)
def test_dates_in_any_spelling(table, cell):
    times = table(f'time,n\n"{cell}",1\n,2\n', ["time"]).times("time")
    assert times.unix_s[0] == datetime(2024, 3, 25, 18, 45, tzinfo=UTC).timestamp()
    assert np.isnan(times.unix_s[1])
    # A column with no blanks takes a quicker way.
    assert table(f'time,n\n"{cell}",1\n', ["time"]).times("time").unix_s[0] == times.unix_s[0]


def test_a_date_column_dates_bare_times_of_day(table):
    times = table("Date,Time\n25/03/2024,18:45\n", ["time"]).times("time")
    assert times.unix_s[0] == datetime(2024, 3, 25, 18, 45, tzinfo=UTC).timestamp()


def test_day_and_month_are_decided_by_the_column_or_the_user_never_by_a_guess(table):
    first_of_february = datetime(2024, 2, 1, 9, tzinfo=UTC).timestamp()
    decided = table("time\n01/02/2024 09:00\n13/02/2024 09:00\n", ["time"])
    assert decided.times("time").unix_s[0] == first_of_february
    undecided = table("time\n01/02/2024 09:00\n", ["time"])
    assert undecided.times("time", day_first=True).unix_s[0] == first_of_february
    with pytest.raises(TableError, match="day or the month first"):
        undecided.times("time")


def test_a_zone_applies_only_to_cells_without_an_offset(table):
    read = table("time\n2024-07-01T12:00:00\n2024-07-01T12:00:00-05:00\n2024-07-01\n09:30\n")
    times = read.times("time", zone=ZoneInfo("Europe/Paris"))
    assert times.utc_offset_s[:2].tolist() == [7200, -18000]
    assert times.has_offset.tolist() == [False, True, False, False]
    assert times.has_time_of_day.tolist() == [True, True, False, True]
    assert times.has_date.tolist() == [True, True, True, False]


@pytest.mark.parametrize(
    "cell", ["1711392300", "March 2024", "2024-03-25 18:45 EST", "25:61", "9.5"]
)
def test_incomplete_or_unknown_times_are_not_guessed(cell):
    with pytest.raises(ValueError):
        parse_stamp(cell, None)


@given(st.floats(-1e9, 1e9), st.sampled_from([".,", ",.", ", "]))
def test_any_number_survives_any_national_format(number, marks):
    cell = f"{number:,.4f}".translate(str.maketrans(".,", marks))
    assert parse_number(cell, None) == pytest.approx(number, abs=1e-4)


@given(st.text("0123456789-/.:, TZ+apmMarch", max_size=25))
def test_the_parsers_fail_only_in_their_stated_ways(cell):
    for parse in (parse_number, parse_stamp):
        try:
            assert parse(cell, None) is not None
        except (ValueError, AmbiguousCellError):
            continue


def test_text_that_looks_like_a_formula_is_written_as_text_and_reads_back(table):
    stream = io.StringIO()
    write_csv(stream, WANTED, [{"species": "=1+1", "speed_m_s": -0.1 - 0.2}, {"species": "a"}])
    assert stream.getvalue() == "species,speed_m_s\n'=1+1,-0.3\na,\n"
    assert table(stream.getvalue(), WANTED).text("species") == ["=1+1", "a"]


def test_one_column_may_mix_every_kind_of_time(table):
    cells = [
        "2024-03-25T18:00:00",
        "25/03/2024 18:00",
        "25 Mar 2024 6:00 PM",
        "NA",
        "dusk",
        "18:00",
    ]
    unreadable = []
    times = table("time\n" + "\n".join(cells)).times("time", unreadable=unreadable)
    evening_s = datetime(2024, 3, 25, 18, tzinfo=UTC).timestamp()
    np.testing.assert_array_equal(times.unix_s, [*[evening_s] * 3, np.nan, np.nan, 18 * 3600])
    assert (times.has_date.tolist(), unreadable) == ([True] * 3 + [False] * 3, [4])


def test_a_header_far_down_is_found_or_named_as_the_cause(table):
    rows = "species,speed_m_s\nfox,1\n"
    assert table("A note\n" * 150 + rows, WANTED).text("species") == ["fox"]
    with pytest.raises(TableError, match="no header in its first 5,000 lines"):
        table("A note\n" * 5001 + rows, WANTED)


def test_a_database_is_called_one(table):
    with pytest.raises(TableError, match=r"database.*Export its data as CSV"):
        table(b"SQLite format 3\0\x10\xff")


def test_a_workbook_costs_only_the_cells_that_exist(tmp_path):
    book = openpyxl.Workbook()
    for row in [WANTED, *[("fox", 1)] * 300]:
        book.active.append(row)
    book.active["XFD1"], book.active["A999"], book.active["B999"] = "stray", "hare", 2
    book.save(tmp_path / "a.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "a.xlsx") as old,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'999"', b'2000000000"'))
    read = read_table(tmp_path / "b.xlsx", WANTED)
    assert read.columns == [*WANTED, "stray"]
    assert (len(read), read.lines[-1], read.text("species")[-1]) == (301, 2_000_000_000, "hare")


def test_a_table_that_is_nearly_all_absent_cells_is_refused(table, monkeypatch):
    monkeypatch.setattr(headers, "MAX_ABSENT_CELLS", 1000)
    wide = "species,speed_m_s" + "," * 100 + "stray\n"
    assert len(table(wide + "fox,1\n" * 50, WANTED)) == 50
    with pytest.raises(TableError, match="stray cells"):
        table(wide + "fox,1" + "," * 100 + "x\n" + "fox,1\n" * 50, WANTED)


def test_a_table_of_cards_takes_other_tools_headers(tmp_path, caplog):
    (tmp_path / "a.csv").write_text(
        "Card path,Station,Setup_date,Retrieval_date,Problem1_from,bait_type,feature_type\n"
        "oak,A,02/04/2024,14/05/2024,03/04/2024,Scent,Trail game\n"
    )
    (row,) = read_card_rows(tmp_path / "a.csv", ["folder"], {"folder": "Card path"}).values()
    assert (row["folder"], str(row["start"]), str(row["end"])) == (
        "oak",
        "2024-04-02",
        "2024-05-14",
    )
    assert place_fields(row).items() >= {"site": "A", "baited": True, "on_trail": True}.items()
    assert "not used: Problem1_from." in caplog.text


def test_the_users_own_header_takes_the_place_of_ours(tmp_path):
    (path := tmp_path / "a.csv").write_text("u,Col\n1,2\n")
    assert read_columns(path, {"u": ["u"]}, {"u": "col"}).text("u") == ["2"]
    with pytest.raises(TableError, match="no column for Row"):
        read_columns(path, {"u": ["u"]}, {"u": "Row"})


def test_a_row_of_units_is_read_in_every_kind_of_table(tmp_path):
    def saved(*lines):
        (tmp_path / "a.csv").write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / "a.csv"

    for units in (",[°],yyyy-mm-dd", ",,yyyy-mm-dd"):
        (row,) = read_card_rows(saved("folder,lat,start", units, "oak,51.5,2024-05-01")).values()
        assert (row["folder"], row["latitude"]) == ("oak", 51.5)
    marks = read_columns(saved("image,x,y,height", ",px,px,cm", "a.jpg,1,2,20"), MARK_HEADERS)
    assert marks.numbers("height").tolist() == [0.2]
    fixes = read_columns(saved("id,time,x,y", ",UTC,m,m", "a,2024-05-01 12:00,1,2"), FIX_HEADERS)
    assert (fixes.text("id"), fixes.is_utc("time")) == (["a"], True)
    assert len(read_columns(saved("id,x,y,altitude", ",-,-,m", "a,1,2,3"), FIX_HEADERS)) == 1
    with pytest.raises(TableError, match="line 2 gives 'km' as the unit of x"):
        read_columns(saved("id,time,x,y", ",,km,km", "a,2024-05-01 12:00,1,2"), FIX_HEADERS)


def test_vectronics_degree_sign_is_read(tmp_path):
    text = "CollarID;UTC_Date;UTC_Time;Latitude [°];Longitude [°]\n7;03.01.2018;02:00:00;47,25;8,5"
    (path := tmp_path / "a.csv").write_text(text, encoding="cp1252")
    assert read_columns(path, FIX_HEADERS).numbers("latitude").tolist() == [47.25]
