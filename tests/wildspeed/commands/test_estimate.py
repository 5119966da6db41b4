import csv
import io
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from benchmarks import surveys
from tests import documented
from wildspeed.commands.estimate import estimate

PAGE = "docs/analysis.md"
SPECIES = {"fox": 6, "hare": 3.5, "stoat": 0.25, "roe deer": 22, "badger": 11, "ёж": 0.8}
PROMISED_COLUMNS = (
    "species,n_speed,speed_m_s,speed_se_m_s,speed_low_m_s,speed_high_m_s,delta_aic_gamma,"
    "delta_aic_lognormal,delta_aic_weibull,n_activity,activity,activity_se,day_range_km,"
    "day_range_se_km,"
)


@pytest.fixture
def study(tmp_path, monkeypatch):
    """The files that the manual names, in the working folder."""
    monkeypatch.chdir(tmp_path)
    rng, tables = np.random.default_rng(3), []
    for species, mass_kg in SPECIES.items():
        passages, sites = surveys.camera_survey(rng, 16)
        speeds = passages["speed_m_s"] * mass_kg**0.2
        tables.append(passages.assign(species=species, speed_m_s=speeds))
    passages = pd.concat(tables)
    mass_kg = rng.lognormal(1, 2, 30)
    telemetry = {"mass_kg": mass_kg, "diet": ["F", "H"] * 15, "day_range_se_km": 0.5}
    telemetry |= {
        "species": ["Fox", *range(29)],
        "day_range_km": mass_kg**0.4 * rng.uniform(1, 3, 30),
    }
    files = {
        "passages": passages,
        "times": passages[["species", "time"]],
        "sites": sites.assign(habitat=["forest", "meadow"] * 8),
        "sheet": {"Animal": passages["species"], "Pace (cm/s)": 100 * passages["speed_m_s"]},
        "traits": {"species": list(SPECIES), "mass_kg": SPECIES.values(), "diet": ["F", "H"] * 3},
        "telemetry": telemetry,
    }
    for name, table in files.items():
        pd.DataFrame(table).to_csv(f"{name}.csv", index=False)


def run(*arguments):
    result = CliRunner().invoke(estimate, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("arguments", documented.commands(PAGE), ids=" ".join)
def test_the_documented_commands(study, arguments):
    assert "roe deer" in run(*arguments[1:])


def test_the_documented_python(study, capsys):
    for block in documented.blocks(PAGE, "python"):
        exec(block, {})
    assert "Overlap" in capsys.readouterr().out
    assert "Density per km²" in Path("report.html").read_text(encoding="utf-8")


def test_csv_and_json_hold_the_same_rows_with_the_promised_columns_first(study):
    text = run("passages.csv", "--format", "csv")
    assert text.startswith(PROMISED_COLUMNS)
    document = json.loads(run("passages.csv", "--format", "json"))
    for row, entry in zip(csv.DictReader(io.StringIO(text)), document["estimates"], strict=True):
        assert list(row) == list(entry)
        assert float(row["day_range_km"]) == pytest.approx(entry["day_range_km"])
    assert document["settings"]["replicates"] == 999


def test_export_has_the_papers_five_figures(study):
    run("passages.csv", "--traits", "traits.csv", "--reference", "telemetry.csv", "--export", "out")
    figures = {path.stem for path in Path("out").glob("*.svg")}
    assert figures >= {"speeds", "scaling", "precision", "reference", "validation"}
    assert pd.read_csv("out/reference.csv")["species"].tolist() == ["fox"]


@pytest.mark.parametrize("output", [("--report", "passages.csv"), ("--export", ".")])
def test_outputs_cannot_overwrite_the_input(study, output):
    before = Path("passages.csv").read_bytes()
    assert CliRunner().invoke(estimate, ["passages.csv", *output]).exit_code == 2
    assert Path("passages.csv").read_bytes() == before


def test_a_one_row_table_gets_blanks_and_the_reason_in_any_locale(wildspeed, tmp_path):
    (tmp_path / "one.csv").write_text("species,speed_m_s\n[red]ёж,0.2\n", encoding="utf-8")
    result = wildspeed("estimate", tmp_path / "one.csv", env=os.environ | {"LC_ALL": "C"})
    assert "[red]ёж" in result.stdout
    assert "Too few usable speeds (1): at least 5 are needed" in result.stderr


def test_a_missing_file_is_named(wildspeed, tmp_path):
    assert (
        "none.csv does not exist" in wildspeed("estimate", tmp_path / "none.csv", status=2).stderr
    )
