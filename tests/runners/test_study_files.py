import pytest

from hybridneat.plugins import SettingError
from hybridneat.runners import Study


@pytest.mark.parametrize(
    "text",
    [
        "generations = 1000\nswitch = 500",
        "generations = 1e3\nswitch = 5e2",
        'generations = "1000"\nswitch = "500"',
        "switch = 500",
        "generations = 1000\n[treatments.a]\nswitch = 500",
        "switch = 2500\n[settings]\ngenerations = 5000",
    ],
)
def test_fewer_generations_scale_the_switch_however_the_file_gives_them(text, tmp_path):
    path = tmp_path / "study.toml"
    path.write_text(f'problem = "target-weights"\nalgorithms = ["hybrid"]\n{text}')
    for generations in (40, 800):
        (cell,) = Study.from_file(path, generations=generations).cells
        assert (cell.plan.settings.generations, cell.plan.stages[1].fixed_start) == (
            generations,
            generations // 2,
        )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("runz = 3", "Did you mean 'runs'"),
        ("regularity = 0.5", r"goes under \[settings\]"),
        ("runs = 0", "runs = 0"),
        ("runs =\xa03\n", r"line 3.*runs =\\xa03"),
        ("[settings]\nruns = 3", "above the file's first table"),
        ("[vary]\nregularity = 0.5", "needs a list"),
        ("[vary]\nregularity = [1, 1.0]", "lists a level twice"),
        ("[vary]\nregularity = [0.5, 90]", "regularity = 90"),
        ("[vary]\nregularty = [0.5]", "Did you mean 'regularity'"),
        ("[vary]\nsize = [2]\n[treatments.a]\nsize = 3", "both varied and set"),
        ("generations = 50\nswitch = 100", "would never come"),
        ("compare_at = [5000]", "compare_at"),
        pytest.param("runs = " + "[" * 5000 + "]" * 5000, "more than 20 deep", id="deep list"),
        pytest.param("[settings]\n" + "a." * 900 + "a = 1", "more than 20 deep", id="deep key"),
        pytest.param("population = " + "9" * 400, "beyond 64 bits", id="long number"),
        pytest.param("population = " + "9" * 5000, "beyond 64 bits", id="longer number"),
        pytest.param("[settings]\n" + "a" * 10**6 + " = 1", r"^.{,1500}$", id="long key"),
        ("runs = 1000000\n[vary]\nsize = [1, 2]", "the limits are"),
    ],
)
def test_a_wrong_file_is_refused_with_the_key_and_the_mend(text, message, tmp_path):
    path = tmp_path / "study.toml"
    path.write_text(f'problem = "target-weights"\nalgorithms = ["hybrid"]\n{text}', "utf-8")
    with pytest.raises(SettingError, match=message):
        Study.from_file(path)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    text = (
        'name = "Größe"\nproblem = "target-weights"\nalgorithms = ["hybrid"]\n[vary]\nsize = [2]\n'
    )
    (tmp_path / "plain.toml").write_text(text, "utf-8")
    (tmp_path / "windows.toml").write_text(text, "utf-8-sig", newline="\r\n")
    plain, windows = (Study.from_file(tmp_path / f"{name}.toml") for name in ("plain", "windows"))
    assert windows.name == "Größe"
    assert windows.cells[0].plan.description == plain.cells[0].plan.description
    (tmp_path / "wide.toml").write_text(text, "utf-16")
    with pytest.raises(SettingError, match="Save it as UTF-8"):
        Study.from_file(tmp_path / "wide.toml")
