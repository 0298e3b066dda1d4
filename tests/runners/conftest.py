import pytest

from small_studies import PLUGIN


@pytest.fixture
def own_study(tmp_path):
    """Write a study of a problem in a file beside it. Each scored generation is logged."""

    def write(rest="", algorithms='["hybrid", "hyperneat"]', runs=2, pause=0):
        (tmp_path / "files").mkdir(exist_ok=True)
        (tmp_path / "files" / "own.py").write_text(PLUGIN)
        path = tmp_path / "files" / "study.toml"
        path.write_text(
            f'problem = "own.py:Sum"\nalgorithms = {algorithms}\nruns = {runs}\npopulation = 8\n'
            f"generations = 10\nswitch = 4\n[settings]\npause = {pause}\n"
            f"log = '{tmp_path / 'log'}'\n{rest}"
        )
        return path

    return write
