from wildspeed.reports import render_page
from wildspeed.reports.figures import new_figure, svg_text


def test_a_table_keeps_text_as_text_and_aligns_only_numbers():
    rows = [{"name": "<b>", "speed": "-0.3 ± 0.1"}, {"name": "7", "speed": ""}]
    page = render_page(
        "wildspeed.planning", "plan.html", description="", curves="", tables={"Speeds": rows}
    )
    assert '<td><bdi>&lt;b&gt;</bdi></td><td class="number"><bdi>-0.3 ± 0.1</bdi></td>' in page
    assert "<td><bdi>7</bdi></td>" in page


def test_a_figure_gives_the_same_text_each_time_and_a_name_is_never_maths():
    def drawn():
        figure, axes = new_figure()
        axes.set_title(r"$\fox$")
        return svg_text(figure)

    text = drawn()
    assert r"$\fox$" in text
    assert text == drawn()
