"""Study files: finding the shipped ones by name, reading one, and scaling its length."""

import re
import tomllib
from fractions import Fraction
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from hybridneat.plugins.errors import SettingError, unknown

_MOST_BYTES, _DEEPEST = 10_000_000, 20
_WHOLE = TypeAdapter(int)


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


def parse_toml(text: str, source: str) -> dict[str, Any]:
    """As `tomllib.loads`, but a value too deep or too long to be a setting raises SettingError."""
    deep = SettingError(f"{source} nests lists or tables more than {_DEEPEST} deep. Flatten them.")
    long = SettingError(f"{source} has a whole number beyond 64 bits. Use a smaller one.")
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        raise
    except (RecursionError, ValueError) as error:
        raise (deep if isinstance(error, RecursionError) else long) from None
    level: list[Any] = [table]
    for _ in range(_DEEPEST):
        if any(type(value) is int and value.bit_length() > 64 for value in level):
            raise long
        inner = (v.values() if type(v) is dict else v for v in level if type(v) in (dict, list))
        level = [item for items in inner for item in items]
    if level:
        raise deep
    return table


def read_toml(file: Path) -> dict[str, Any]:
    try:
        if file.stat().st_size > _MOST_BYTES:
            raise SettingError(f"{file} is over {_MOST_BYTES:,} bytes. Is it a study file?")
        text = file.read_text(encoding="utf-8-sig")
        return parse_toml(text, str(file))
    except UnicodeDecodeError:
        raise SettingError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1 if place else -1]
        raise SettingError(
            f"{file} is not valid TOML: {error}, in {line!a:.100}. Use plain spaces, straight "
            "quotes around text, [brackets] around lists, and decimals such as 0.5."
        ) from None


def scaled(keys: Any, factor: Fraction | None, name: str = "") -> Any:
    """Return a study's keys with every generation number scaled. None makes each switch 1."""
    if isinstance(keys, dict):
        return {key: scaled(value, factor, key) for key, value in keys.items()}
    if name not in ("switch", "compare_at", "generations") or isinstance(keys, bool):
        return keys
    if isinstance(keys, list):
        values = [scaled(value, factor, name) for value in keys]
        return [value for index, value in enumerate(values) if value not in values[:index]]
    try:
        number = _WHOLE.validate_python(keys)  # also 1e3 and "500", as a setting would
    except ValidationError:
        return keys
    if factor is None:
        return number if name == "generations" else min(number, 1)
    return max(1, int(number * factor)) if number > 0 else number
