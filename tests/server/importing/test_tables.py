"""A table that comes again is a correction or new data. Where that is in doubt, import asks."""

import pytest

from tests.server.answers import edit, get, sqlite_only, table
from wildspeed.errors import WildspeedError
from wildspeed.estimates import estimate, read_survey
from wildspeed_server.importing import ImportOptions, import_path, withdraw_path

HEADER = "species,site,speed_m_s,time"
ROWS = [f"fox,oak,{0.3 + n / 30:.3f},2026-05-{n + 1:02d} {n:02d}:30" for n in range(20)]
JUNE = [row.replace("-05-", "-06-").replace(",0.", ",1.") for row in ROWS[:15]]


@pytest.fixture
def bring(folder, store, tmp_path):
    def bring(rows, header=HEADER, name="speeds.csv", **options):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("\n".join([header, *rows]), encoding="utf-8")
        list(import_path(path, folder.path, ImportOptions(**options)))
        return path

    return bring


def served(api):
    return {
        row["species"]: (int(row["n_speed"]), float(row["speed_m_s"]))
        for row in table(api, "estimates")
    }


def expected(path, **options):

    rows = estimate(read_survey(path, **options), replicates=20).rows()
    return {row["species"]: (row["n_speed"], pytest.approx(row["speed_m_s"])) for row in rows}


def count(api):
    return get(api, "overview")["totals"]["passages"]


@sqlite_only
@pytest.mark.parametrize(
    "first",
    [
        ["fox,oak,0.02,2026-04-01 01:00", *ROWS],
        [*ROWS, "fox,oak,0.02,2026-07-01 01:00"],
        [ROWS[0].replace("2026", "2062"), *ROWS[1:]],
        [*ROWS[:3], ROWS[3].replace("0.4", "4.0"), *ROWS[4:10]],
        [row.replace("fox", "fxo") for row in ROWS],
        [row.replace("oak", "elm") for row in ROWS],
    ],
    ids=["first row", "last row", "year", "a slip, and new rows", "species", "site"],
)
def test_a_corrected_table_replaces_the_first_unasked(api, bring, first):
    bring(first)
    assert expected(bring(ROWS)) == served(api)
    assert count(api) == 20


@sqlite_only
@pytest.mark.parametrize("dated", [True, False])
def test_so_does_a_corrected_unit(api, bring, dated):
    rows = ROWS if dated else [row.rpartition(",")[0] for row in ROWS]
    bring(rows, "species,site,Speed (km/h)" + ",time" * dated)
    assert expected(bring(rows, "species,site,Speed (m/s)" + ",time" * dated)) == served(api)


@sqlite_only
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"day_first": False}, {"day_first": True}),
        ({"columns": {"speed_m_s": "b"}}, {"columns": {"speed_m_s": "a"}}),
    ],
)
def test_so_does_the_same_file_read_otherwise(api, bring, first, second):
    rows = [f"fox,{0.3 + n / 9:.2f},{0.9 - n / 20:.2f},{n + 1:02d}/01/2026 10:00" for n in range(9)]
    common = {"day_first": True, "columns": {"speed_m_s": "a"}}
    bring(rows, "species,a,b,time", **common | first)
    path = bring(rows, "species,a,b,time", "copy.csv", **common | second)
    assert expected(path, **common) == served(api)
    assert [row["start"][:7] for row in table(api, "passages", status="ok")] == ["2026-01"] * 9


def test_a_review_passes_to_the_corrected_row_and_back(api, bring):
    bring(ROWS)
    edit(api, "review", passages=[table(api, "passages")[3]["passage_id"]], species="otter")
    for rows in ([row.replace("fox", "vixen") for row in ROWS], ROWS):
        bring(rows)
        (otter,) = table(api, "passages", species="otter", status="ok")
        assert (otter["start"][:10], count(api)) == ("2026-05-04", 20)


@sqlite_only
@pytest.mark.parametrize(
    ("rows", "name", "replaced", "added"),
    [
        (JUNE, "speeds.csv", 15, 35),
        (ROWS[5:] + JUNE, "speeds.csv", 30, 35),
        (ROWS[:5], "extract.csv", 5, 20),
        ([row.replace("fox", "vixen") for row in ROWS], "second try.csv", 20, 40),
    ],
    ids=["the next month", "a rolling window", "a part", "another name"],
)
@pytest.mark.parametrize("replacing", [True, False])
def test_it_asks_where_either_could_be_meant(api, bring, rows, name, replaced, added, replacing):
    bring(ROWS)
    with pytest.raises(WildspeedError, match=r"--replace .* --add"):
        bring(rows, name=name)
    assert count(api) == 20
    bring(rows, name=name, replace=replacing)
    bring(rows, name=name)
    assert count(api) == (replaced if replacing else added)


@sqlite_only
def test_an_undated_table_is_known_under_another_name_by_its_speeds(api, bring):
    rows = [row.rpartition(",")[0] for row in ROWS]
    bring(rows, "species,site,speed_m_s")
    with pytest.raises(WildspeedError, match="--replace"):
        bring(rows[1:], "species,site,speed_m_s", "speeds (2).csv")
    bring(rows[1:], "species,site,speed_m_s", "speeds (2).csv", replace=True)
    assert count(api) == 19


@sqlite_only
def test_a_table_that_joins_two_corrects_the_rows_of_both(api, bring):
    bring(ROWS, name="may.csv")
    bring([row.replace("fox", "fx") for row in JUNE], name="june.csv")
    with pytest.raises(WildspeedError, match=r"correction of june\.csv"):
        bring(ROWS + JUNE, name="all.csv")
    assert expected(bring(ROWS + JUNE, name="all.csv", replace=True)) == served(api)


@sqlite_only
@pytest.mark.parametrize("dated", [True, False])
def test_a_table_that_joins_two_replaces_both_whole(api, bring, dated):
    header, *rows = (row if dated else row.rpartition(",")[0] for row in [HEADER, *ROWS, *JUNE])
    bring(rows[:20], header, "may.csv")
    bring(rows[20:], header, "june.csv")
    edit(api, "review", passages=[table(api, "passages")[25]["passage_id"]], species="stoat")
    bring(rows[1:-1], header, "all.csv", replace=True)
    assert count(api) == 33
    counted = (row["species"] for row in table(api, "passages") if row["status"] == "ok")
    assert list(counted).count("stoat") == 1


@sqlite_only
def test_a_correction_replaces_only_its_own_month(api, bring):
    bring(ROWS)
    bring(JUNE, replace=False)
    bring(JUNE[1:])
    bring([row.replace("2026", "2025").replace(",1.", ",2.") for row in JUNE], name="2025.csv")
    assert count(api) == 20 + 14 + 15


@sqlite_only
def test_undated_tables_of_one_name_keep_the_rows_that_they_share_by_chance(api, bring):
    bring(["fox,0.3", "fox,0.4", "fox,0.9"], "species,speed_m_s", "north/speeds.csv")
    south = ["fox,0.4", "fox,0.5", "fox,0.3", "fox,0.6"]
    bring(south, "species,speed_m_s", "south/speeds.csv", replace=False)
    assert count(api) == 7
    bring(south[:-1], "species,speed_m_s", "south/speeds.csv")
    assert count(api) == 6


@sqlite_only
def test_the_totals_and_the_download_agree_with_the_estimates(api, folder, shared_data, tmp_path):
    (sheet,) = shared_data.rglob("field_sheet.csv")
    list(import_path(sheet, folder.path, ImportOptions()))
    rows, passages = table(api, "estimates"), table(api, "passages")
    used = sum(int(row["n_speed"]) for row in rows)
    assert get(api, "overview")["totals"]["with_speed"] == used
    assert sum(row["status"] == "ok" for row in passages) == used
    assert sum(int(row["with_speed"]) for row in table(api, "deployments")) == used
    (tmp_path / "passages.csv").write_bytes(api.get("/api/passages.csv").content)
    for row, again in zip(rows, estimate(tmp_path / "passages.csv").rows(), strict=True):
        for name in ("n_speed", "speed_m_s", "speed_se_m_s", "activity", "activity_se"):
            assert float(row[name] or "nan") == pytest.approx(
                float("nan" if again[name] is None else again[name]), rel=1e-6, nan_ok=True
            ), name


@sqlite_only
def test_a_replaced_row_is_no_part_of_the_survey(bring, folder):
    bring([*(f"{row},no" for row in ROWS), "fox,oak,0.5,2026-05-25 01:00,yes"], f"{HEADER},baited")
    bring([f"{row},no" for row in ROWS], f"{HEADER},baited")
    assert read_survey(folder.path).flags("baited").tolist() == [False] * 20


@sqlite_only
def test_an_import_can_be_taken_back_and_made_again(api, bring, folder, tmp_path):
    bring(JUNE, name="june.csv")
    assert ": 20." in withdraw_path(bring(ROWS), folder.path)
    assert count(api) == 15
    bring(ROWS)
    assert count(api) == 35
    (tmp_path / "other.csv").touch()
    with pytest.raises(WildspeedError, match="Nothing in"):
        withdraw_path(tmp_path / "other.csv", folder.path)
