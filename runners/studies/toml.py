"""Study files: finding the shipped ones by name, reading one, and scaling its length."""

import re
import tomllib
from pathlib import Path
from typing import Any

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


def read_toml(file: Path) -> dict[str, Any]:
    try:
        text = file.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise SettingError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1 if place else -1]
        raise SettingError(
            f"{file} is not valid TOML: {error}, in {line!a:.100}. Use plain spaces, straight "
            "quotes around text, [brackets] around lists, and decimals such as 0.5."
        ) from None


def scaled(keys: Any, new: int, old: int, name: str = "") -> Any:
    """Return a study's keys with every generation number scaled by new / old."""
    if isinstance(keys, dict):
        return {key: scaled(value, new, old, key) for key, value in keys.items()}
    if name not in ("switch", "compare_at", "generations"):
        return keys
    if isinstance(keys, list):
        return list(dict.fromkeys(scaled(value, new, old, name) for value in keys))
    return max(1, keys * new // old) if type(keys) is int and keys > 0 else keys
