"""The examples and the manual's code, run as a user would run them."""

import importlib
import re
import tomllib
from pathlib import Path

import pytest

from hybridneat.runners import Study
from hybridneat.runners.cli.listing import all_settings, overview

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXPECTED = {
    "cartpole": lambda mean_return: mean_return >= 475,
    "export": lambda small, large, characters, gap: small > 0.6 and characters > 0 and gap < 1e-5,
    "from_deap": lambda cppns, simple, inside, *size: (
        max(simple, inside) < cppns and size == (4, 18)
    ),
    "from_default_genome": lambda cppns, direct: direct < cppns / 2,
    "from_neat_python": lambda stock, ours: min(stock, ours) > -0.2,
    "own_hybrid": lambda right: right > 0.7,
    "own_problem": lambda mirror, larger, xor: mirror > 0.6 and xor > -2,
    "own_schedule": lambda cppn, offset, cma: cppn > offset > cma,
}


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_an_example_does_what_it_says(path, script):
    printed = script(f"import runpy; runpy.run_path({str(path)!r}, run_name='__main__')")
    figures = re.findall(r"(?:: \(?|, )(-?\d[\d.e-]*)", printed)
    assert EXPECTED[path.stem](*map(float, figures)), printed


def test_the_example_study_finds_its_problem_beside_it():
    assert len(Study.from_file(ROOT / "examples" / "own_study.toml").cells) == 6


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.stem)
def test_a_pages_code_runs(page, script):
    assert script("\n".join([*blocks(page, "python"), "print('the end')"])).endswith("the end\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_studies_are_valid_and_its_links_lead_somewhere(page):
    for keys in map(tomllib.loads, blocks(page, "toml")):
        assert "problem" not in keys or Study(**keys).cells
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_manual_names_every_setting():
    manual = "".join(page.read_text() for page in PAGES)
    lines = [line for line in (*overview(), *all_settings()) if re.match(r" {6}\w", line)]
    assert [line for line in lines if f"`{line.split()[0]}`" not in manual] == []


@pytest.mark.parametrize(
    "package", ["runners", "plugins", "problems", "encodings.cppn", "encodings.direct"]
)
def test_the_reference_has_every_public_name(package):
    reference = (ROOT / "docs" / "reference.md").read_text()
    names = importlib.import_module(f"hybridneat.{package}").__all__
    assert [name for name in names if f"`{name}`" not in reference] == []
