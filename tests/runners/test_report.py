import csv
import re
import time
from html.parser import HTMLParser

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from hybridneat.plugins import Phase, SettingError, Substrate
from hybridneat.problems import Retina, TargetWeights
from hybridneat.runners import Study, plots, run, write_report

NASTY = "=<script>alert('$x^$')</script>/../_a"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    keys = {"runs": 7, "population": 200, "generations": 60, "switch": 30, "reach": 0.3}
    algorithms, vary = ["hyperneat", "ft-neat", "hybrid"], {"regularity": [0.0, 1.0]}
    planned = Study(problem="target-weights", algorithms=algorithms, vary=vary, **keys)
    return planned.run(tmp_path_factory.mktemp("study"))


def test_the_page_is_self_contained_and_says_the_finding(study):
    page = Page(study.folder / "report.html")
    assert len(page.links) >= 7 and all(link.startswith("data:image/png") for link in page.links)
    assert re.search(
        r"At regularity = 0.0, ft-neat has the best .* better than hyperneat", page.text
    )
    assert "Evaluations to reach 0.3" in page.text and re.search(
        r"neat-python(?s:.*)2\.\d\.\d", page.text
    )
    for kind in ("png", "pdf"):
        assert len(list((study.folder / "figures").glob(f"*.{kind}"))) == len(page.links)


def test_figures_show_the_data_in_one_colour_an_algorithm(study):
    curves = plots.learning_curves(Figure().add_subplot(), study, {"regularity": 0.0})
    against = plots.metric_against(Figure().add_subplot(), study, "regularity")
    assert np.allclose(curves.lines[1].get_ydata(), np.median(study.curves(1), axis=0))
    assert curves.lines[3].get_xdata() == [30, 30]
    assert np.allclose(against.lines[1].get_ydata(), study.summary["median"][[1, 4]])
    colours = [[to_hex(line.get_color()) for line in ax.lines[:3]] for ax in (curves, against)]
    alone = plots.learning_curves(Figure().add_subplot(), study.load_run(7))
    assert colours[0] == colours[1] and len(set(colours[0])) == 3
    assert to_hex(alone.lines[0].get_color()) == colours[0][1]
    (star,) = [text for text in against.texts if text.get_position()[0] == 0]
    assert star.get_text() == "**" and to_hex(star.get_color()) == colours[0][1]


def test_the_map_of_changes_is_the_champion_minus_the_one_at_the_switch():
    result = run(TargetWeights(), population=100, generations=40, switch=10, seed=1)
    indirect = run(TargetWeights(), "hyperneat", population=100, generations=10, seed=1)
    image = plots.direct_changes(Figure().add_subplot(), result).images[0].get_array()
    assert image.any() and np.array_equal(
        image.ravel(), result.champion.weights - indirect.champion.weights
    )


@pytest.mark.parametrize("algorithm", ["hybrid", "neat"])
def test_a_single_run_has_a_report(algorithm, tmp_path):
    result = run(Retina(), algorithm, population=20, generations=6, seed=1, out=tmp_path)
    text = Page(write_report(tmp_path)).text
    assert f"answers right = {result.champion.metric:.4g}" in text and "modularity" in text


def test_names_from_the_user_stay_text(tmp_path):
    treatments = {NASTY: {"algorithm": [Phase("direct", name=NASTY)]}}
    keys = {"runs": 2, "population": 5, "generations": 3, "algorithms": "ft-neat"}
    Study(name=NASTY, problem="target-weights", treatments=treatments, **keys).run(tmp_path / "out")
    page = Page(tmp_path / "out" / "report.html")
    assert "script" not in page.tags and NASTY in page.text and "too few runs to tell" in page.text
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    for path in (tmp_path / "out").rglob("*"):
        assert re.fullmatch(r"[\w.-]+", path.name)
        if path.suffix == ".csv":
            cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
            assert not any(cell.startswith("=") for cell in cells)


def test_ratios_pair_the_runs_that_met_the_same_instance(tmp_path):
    keys = {"runs": 3, "population": 10, "generations": 3, "vary": {"size": [3, 2]}}
    algorithms = ["hyperneat", "ft-neat"]
    planned = Study(problem="bit-mirroring", algorithms=algorithms, baseline="ft-neat", **keys)
    found = planned.run(tmp_path)
    table = found.results.pivot(index=["size", "seed"], columns="algorithm", values="metric")
    expected = (table["hyperneat"] / table["ft-neat"]).groupby("size").median()
    line = plots.ratio_against(Figure().add_subplot(), found, "ft-neat", "size").lines[0]
    assert np.allclose(line.get_xydata(), list(expected.items()))
    assert (tmp_path / "figures" / "ratio.png").exists()
    with pytest.raises(SettingError, match="ft-neat"):
        Study(problem="bit-mirroring", algorithms=algorithms, baseline="ftneat")


def test_figures_and_tables_are_fit_for_a_paper(study):
    assert not any(b"/Type3" in path.read_bytes() for path in study.folder.glob("figures/*.pdf"))
    lines = (study.folder / "summary.tex").read_text().splitlines()
    assert sum(line.endswith(r"\\") for line in lines) == 1 + len(study.summary)
    assert f" {study.summary['median'][0]:.3g} &" in lines[4] and "_" not in lines[2]
    ax = plots.metric_against(Figure().add_subplot(), study, "regularity")
    points = np.vstack([own.get_offsets() for own in ax.collections if len(own.get_offsets()) == 7])
    assert sorted(points[:, 1]) == sorted(study.results["metric"])
    ax = plots.learning_curves(Figure().add_subplot(), study, {"regularity": 1.0})
    assert ax.get_yscale() in ("log", "symlog")


def test_treatments_differ_in_colour_and_the_legend_counts_switches_beside_the_axes(tmp_path):
    treatments = {f"t{n}": {"algorithm": "hybrid", "population": 10 + n} for n in range(14)}
    treatments["auto"] = {"algorithm": "hybrid", "switch": "auto", "stall_window": 8}
    keys = {"runs": 5, "generations": 22, "population": 10, "algorithms": "hybrid"}
    found = Study(problem="target-weights", treatments=treatments, **keys).run(
        tmp_path, report=False
    )
    ax = plots.learning_curves(Figure(layout="constrained").add_subplot(), found, x="evaluations")
    looks = [(to_hex(line.get_color()), line.get_linestyle()) for line in ax.lines[:16]]
    assert len({*looks}) == 16 and len({colour for colour, _ in looks[:8]}) == 8
    assert ax.lines[3].get_xdata()[-1] == 12 * 22
    assert ax.lines[3].get_ydata()[-1] == np.median(found.curves(3)[:, -1])
    switched = found.rows(15)["switched_at"].count()
    assert ax.get_legend().get_texts()[15].get_text() == f"auto ({switched} of 5 switched)"
    ax.figure.draw_without_rendering()
    assert not ax.get_legend().get_window_extent().overlaps(ax.get_window_extent())


def test_incoming_weights_lie_on_the_grid_of_their_sources():
    network = Substrate.grids((3, 2), 2).network(np.arange(12))
    (mesh,) = plots.incoming_weights(Figure().add_subplot(), network, 1).collections
    assert mesh.get_array().tolist() == [[1, 3, 5], [7, 9, 11]]


def test_seconds_are_known_along_a_run():
    def slow_at_first(network):
        time.sleep(0.01 * (len(rows) < 3))
        return 0.0

    rows, options = [], {"substrate": Substrate.grids(1, 1), "population": 10, "seed": 1}
    result = run(slow_at_first, "ft-neat", generations=30, callback=rows.append, **options)
    seconds = result.spent("seconds")
    assert seconds[2] >= 0.3 and seconds[-1] == result.record["seconds"]
