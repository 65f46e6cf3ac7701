"""What a run keeps on disk."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nephoscope.errors import NephoscopeError
from nephoscope.files import refuse_to_overwrite, write_json
from nephoscope.inference.model import MODEL_FILE, WEIGHTS_FILE
from nephoscope.settings import check_format
from nephoscope.spreadsheet import write_table
from nephoscope.training.checkpoint import Epoch
from nephoscope.training.data.corpus import Corpus
from nephoscope.training.recipe import Recipe

RUN_FORMAT = 1


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def model(self) -> Path:
        """Written last, so a run is finished once it exists."""
        return self.path / MODEL_FILE

    @property
    def weights(self) -> Path:
        return self.path / WEIGHTS_FILE

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.safetensors"

    @property
    def _record(self) -> Path:
        return self.path / "run.json"

    def record(self) -> dict[str, Any]:
        try:
            record: dict[str, Any] = json.loads(self._record.read_bytes())
        except ValueError as error:
            raise NephoscopeError(f"{self._record} is damaged: {error}") from None
        check_format(record, RUN_FORMAT, self._record)
        return record

    def stored_recipe(self) -> dict[str, Any]:
        """With every setting that it predates at the value that leaves the run as it was."""
        if not self._record.exists():
            return {}
        return Recipe.parse(self.record()["recipe"], self._record).model_dump(mode="json")

    def check_usable(self, recipe: Recipe, resume: bool) -> None:
        if not (resume and self._record.exists()):
            refuse_to_overwrite(self.path, "add --resume to go on with a run that is there")
            return
        before = Recipe.parse(self.stored_recipe(), self._record).model_dump()
        if changed := _differences(before, recipe.model_dump()):
            raise NephoscopeError(
                f"{self.path} began with other settings ({', '.join(changed)}). Resume it with "
                "those, or start a new run from it with --init."
            )

    def check_same_data(self, corpus: Corpus) -> None:
        if self._record.exists() and self.record()["data"] != corpus.fingerprint():
            raise NephoscopeError(f"The datasets have changed since {self.path} began.")

    def begin(self, recipe: Recipe, corpus: Corpus) -> None:
        if self._record.exists():
            return
        about = {"recipe": recipe.model_dump(mode="json"), "data": corpus.fingerprint()}
        write_json(self._record, {"format": RUN_FORMAT, **about, "history": []})
        rows = (
            (i.dataset, corpus.datasets[i.dataset].short(i.image), i.split) for i in corpus.samples
        )
        write_table(self.path / "split.csv", [("dataset", "image", "split"), *rows])

    def save_history(self, history: Sequence[Epoch], kept_epoch: int) -> None:
        write_json(self._record, self.record() | {"history": history, "kept_epoch": kept_epoch})


def _differences(before: dict[str, Any], after: dict[str, Any], prefix: str = "") -> list[str]:
    changed = []
    for key in sorted(before.keys() | after.keys()):
        old, new = before.get(key), after.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            changed += _differences(old, new, f"{prefix}{key}.")
        elif old != new:
            changed.append(f"{prefix}{key} was {old}")
    return changed
