import io
from xml.etree import ElementTree

import pandas as pd

from wildspeed.estimates import Report, Survey, estimate


def test_names_stay_text_in_the_page_the_figures_and_the_tables(foxes):
    name = "=<b>$x_$狐</b>"
    result = estimate(foxes.assign(species=name))
    report = Report(result)
    assert "<b>" not in report.html() + result._repr_html_()
    assert name in "".join(ElementTree.fromstring(report.files["speeds.svg"]).itertext())
    assert pd.read_csv(io.BytesIO(report.files["estimates.csv"]))["species"][0] == f"'{name}"


def test_the_same_input_gives_the_same_self_contained_page(foxes):
    page = Report(estimate(foxes)).html()
    assert page == Report(estimate(foxes)).html()
    assert page.count(" src=") == page.count(' src="data:') > 0
    assert "999 bootstrap replicates and seed 1" in page
    assert "Goodman LA (1960)" in page
    assert "random encounter" not in page


def test_a_survey_with_nothing_to_estimate_still_has_a_report(foxes):
    assert "no passages" in Report(estimate(Survey.from_records([]))).html()
    assert "Too few usable speeds (1)" in Report(estimate(foxes[:1])).html()
