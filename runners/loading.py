"""Reading a results folder back."""

import os
from pathlib import Path

from hybridneat.runners.runs.result import Result
from hybridneat.runners.store.run_folder import STUDY_RECORD
from hybridneat.runners.studies.result import StudyResult


def load(folder: str | os.PathLike[str]) -> Result | StudyResult:
    """Return the Result of a run's folder, or the StudyResult of a study's, finished or not.

    It only reads: it imports and runs nothing that the folder names. Raises FolderError.
    `Result.load` and `StudyResult.load` each read one kind.
    """
    is_study = (Path(folder).expanduser() / STUDY_RECORD).exists()
    return StudyResult.load(folder) if is_study else Result.load(folder)
