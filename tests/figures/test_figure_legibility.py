"""Labels keep apart and stay plain text, and an implementation keeps its look."""

import pytest
from figure_tables import awkward, collisions, crowd, draw, note, points, row, texts, write_run

from workdepth.figures import lettering
from workdepth.figures.charts import CHARTS
from workdepth.figures.style import looks

# A workload's charts lie in a package of their own, and are tested on its runs.
KERNEL_CHARTS = [chart.name for chart in CHARTS if chart.draw.__module__.count(".") == 2]


@pytest.fixture(scope="module")
def awkward_run(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("awkward"), *awkward())


@pytest.fixture(scope="module")
def crowded_run(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("crowd"), crowd(250, [8, 32, 64, 128]))


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("name", KERNEL_CHARTS)
def test_awkward_names_fit(awkward_run, name):
    assert collisions(draw(name, awkward_run)) == []


def test_awkward_names_stay_plain_and_distinct(awkward_run):
    figure = draw("speedup", awkward_run)
    legend = [text.get_text() for text in figure.legends[0].get_texts()]
    assert {"=1+1", "<b>bold", "$x^$", "_hidden"} <= set(legend)
    assert len(set(legend)) == 8
    assert max(map(len, legend)) < 40
    assert not any(text.get_parse_math() for text in texts(figure))


@pytest.mark.parametrize("name", ["prediction", "speedup"])
def test_ten_thousand_rows_are_all_plotted(crowded_run, name):
    figure = draw(name, crowded_run)
    plotted = sum(len(each) for axes in figure.axes for each in points(axes, "measured").values())
    assert plotted == {"prediction": 12000, "speedup": 6000}[name]
    assert collisions(figure) == []


def test_panels_left_out_are_counted(crowded_run):
    figure = draw("width", crowded_run)
    assert len(figure.axes) == 15
    assert "15 fullest of 500 panels" in note(figure)
    assert collisions(figure) == []


def test_a_number_stays_on_the_line_of_its_word():
    width = lettering.widest(["gcn, with communities, width "])
    assert lettering.wrap("gcn, with communities, width 32", width).endswith(",\nwidth 32")


def test_collisions_are_noticed(tmp_path):
    figure = draw("prediction", write_run(tmp_path, [row("workdepth", 1e-3)]))
    assert collisions(figure) == []
    figure.text(*figure.texts[0].get_position(), "over the note")
    assert len(collisions(figure)) == 1


def test_a_look_is_its_own_and_the_same_in_every_run():
    alone, among = looks(["mine"]), looks(["aaa", "mine", "scipy"])
    assert (alone["mine"], alone["scipy"]) == (among["mine"], among["scipy"])
    many = looks(f"plugin{number}" for number in range(30)).values()
    assert len({(look.colour, look.marker) for look in many}) == len(many)
