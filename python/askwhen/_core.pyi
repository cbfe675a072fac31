import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Array = NDArray[np.float64]
_ChunkFactory = Callable[[], Iterable[ItemChunk]]
_SerializedRows = list[tuple[int, float, list[float], list[str], str, str]]
_PickedRows = tuple[list[int], list[int], list[str]]
version: str

class InputError(ValueError):
    """Invalid input. The message names the cause."""

class Solver:
    def __init__(self, task_json: str, label_columns: Sequence[str], /) -> None: ...
    @staticmethod
    def make_from_callback(size: int, function: Callable[[_Array], _Array], is_maximization: bool, /) -> Solver: ...
    def describe_program(self) -> str: ...
    def solve(self, costs: _Array, /) -> _Array: ...
    def regret(self, predicted_costs: _Array, costs: _Array, /) -> _Array: ...
    def spo_plus(self, predicted_costs: _Array, costs: _Array, /) -> tuple[_Array, _Array]: ...

class Schema:
    @property
    def features(self) -> list[tuple[str, str]]: ...
    @property
    def labels(self) -> list[str]: ...
    @property
    def id(self) -> str | None: ...
    @property
    def context(self) -> str | None: ...

class ItemChunk:
    def __len__(self) -> int: ...
    def fill_numbers(self, rows: _Array, ids: Sequence[str], /) -> None: ...
    def fill_rows(
        self,
        schema: Schema,
        rows: list[Any],
        has_trailing_id: bool,
        format_row_json: Callable[[Any], str],
        first_row_index: int,
        /,
    ) -> None: ...

class Step:
    """The learner's decision for an item, and whether it requests the item's label."""

    @property
    def decision(self) -> Any:
        """A class (None before any label), the predicted number or numbers, or the chosen columns joined by ';'."""
    @property
    def prediction(self) -> Any:
        """A number for each label column, or probabilities by class."""
    @property
    def solution(self) -> _Array:
        """A number for each label column, and then for a linear program's other variables."""
    @property
    def ask(self) -> bool:
        """Whether the learner requests the label."""
    @property
    def probability(self) -> float:
        """The probability with which the item was queried."""
    @property
    def ticket(self) -> Any:
        """The ticket to pass to `answer`, or None if `ask` is false."""
    @property
    def source(self) -> str:
        """The origin of the decision: 'model', or 'stored' if the item's id and features have a stored label."""

class Session:
    def observe(self, item: Any) -> Step:
        """Returns a decision for the next stream `item` (an array, a dict or a string), and may request its label."""
    def answer(self, ticket: int, label: Any) -> None:
        """Submits the `label` for `ticket`, at any later time. A different second label is a correction."""
    def cancel(self, ticket: int, served: bool = True) -> None:
        """Closes `ticket` without a label. Pass `served=False` if the local decision was not served either."""
    def settle(self) -> None:
        """Completes any deferred model fitting. Call it before computing many decisions."""
    def close(self) -> None:
        """Writes a checkpoint to the state file, and releases the writer lock."""
    @property
    def classes(self) -> list[str]:
        """The observed classes, in order of first appearance."""
    @property
    def _schema(self) -> Schema | None: ...
    _is_schema_provisional: bool
    def _extend_schema(self, inferred_schema: Schema, retyped_names: Sequence[str], /) -> None: ...
    def _configure(self, task_json: str, class_renames: dict[str, str], /) -> None: ...
    def _create_state(self, task_json: str, schema: Schema, solver: Solver, is_live: bool, /) -> None: ...
    def _observe_with_lease(self, item: Any) -> Step: ...
    def _open_state(self, file: os.PathLike[str], solver: Solver | None, as_copy: bool) -> None: ...
    def _save_state(self, file: os.PathLike[str], /) -> None: ...
    def _save_predictor(self, file: os.PathLike[str], /) -> None: ...
    def _get_task_json(self) -> str: ...
    def _get_status_json(self) -> str: ...
    def _validate_class_count(self, labels: list[Any], /) -> None: ...
    def _replay_chunk(self, chunk: ItemChunk, labels: list[Any], first_row_index: int, /) -> list[int]: ...
    def _decide_chunks(
        self, chunks: Iterable[ItemChunk | _Array], row_count: int, thread_count: int, /
    ) -> tuple[_Array, _Array, list[int]]: ...
    def _encode_decisions(self, solutions: _Array, /) -> tuple[list[str | None], NDArray[np.uint64]]: ...
    def _list_records(self) -> list[tuple[int | None, bool, float, str, str | list[float] | None]]: ...
    def _pick_rows(self, make_chunks: _ChunkFactory, batch_size: int, thread_count: int, /) -> _PickedRows: ...
    def _teach_rows(
        self, chunks: Iterable[ItemChunk], tickets: Sequence[str], labels: list[Any], reused_ids: str, replace: bool, /
    ) -> dict[str, int]: ...
    def _make_column_name(self, name: str, /) -> str: ...
    def _teach_item(self, item: Any, label: Any, reused_ids: str, replace: bool, /) -> dict[str, int]: ...

class TrialRunner:
    def __init__(
        self,
        task: str,
        schema: Schema,
        solver: Solver,
        chunks: Iterable[ItemChunk],
        labels: Sequence[str],
        rules: Sequence[str],
        trial_count: int | None,
        holdout: float,
    ) -> None: ...
    def __len__(self) -> int: ...
    def run_trial(self, index: int, /) -> dict[str, bytes]: ...
    def request_stop(self) -> None: ...
    def aggregate_results(
        self, results: Sequence[dict[str, bytes]], /
    ) -> tuple[str, str, Callable[[str, int], str]]: ...

def sample_partition(
    session: Session, make_chunks: _ChunkFactory, preceding_row_count: int, row_numbers: Sequence[int], /
) -> tuple[_SerializedRows, dict[str, int]]: ...
def shortlist_partition(
    session: Session,
    make_chunks: _ChunkFactory,
    preceding_row_count: int,
    occurrence_counts: dict[str, int],
    sample: _SerializedRows,
    batch_size: int,
    /,
) -> _SerializedRows: ...
def merge_shortlists(
    session: Session, shortlists: Sequence[_SerializedRows], sample: _SerializedRows, batch_size: int, /
) -> _SerializedRows: ...
def pick_from_partitions(
    session: Session,
    file: os.PathLike[str],
    search_partitions: Callable[[list[int], int], tuple[_SerializedRows, _SerializedRows]],
    row_count: int,
    batch_size: int,
    thread_count: int,
    /,
) -> _PickedRows: ...
def read_program_text(file: os.PathLike[str], /) -> str: ...
def read_variable_names(file_name: str, text: str, /) -> list[str]: ...
def is_misspelling(name: str, expected_name: str, /) -> bool: ...
def make_value_key(text: str, /) -> str: ...
def infer_schema(task_json: str, json_lines: str, /) -> tuple[str, Schema]: ...
def read_task(file: os.PathLike[str], /) -> str: ...
def list_option_keys() -> dict[str, str]: ...
def validate_task(task_json: str, /) -> str: ...
