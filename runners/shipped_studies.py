"""The studies that come with hybridneat, by name."""

from pathlib import Path

from hybridneat.plugins.errors import SettingError, unknown


def shipped_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted((Path(__file__).parent / "shipped").glob("*.toml"))}


def shipped_study(name: str) -> Path:
    """Return the file of a shipped study, or raise SettingError."""
    studies = shipped_studies()
    if name in studies:
        return studies[name]
    if Path(name).suffix or len(Path(name).parts) > 1:
        raise SettingError(f"There is no study file {name}. Check the path.")
    raise unknown("study", name, studies)
