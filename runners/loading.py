"""Reading a results folder back."""

import os
from pathlib import Path
from typing import Any

from hybridneat.runners.store.run_folder import STUDY_RECORD, RunFolder
from hybridneat.runners.studies.result import StudyResult


def load(folder: str | os.PathLike[str]) -> Any:
    """Return the Result of a run's folder, or the StudyResult of a study's, finished or not.

    It imports and runs nothing that the folder names. Raises FolderError.
    """
    path = Path(folder).expanduser()
    return StudyResult(path) if (path / STUDY_RECORD).exists() else RunFolder(path).read_result()
