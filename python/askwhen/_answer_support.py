"""Decides whether an answer that the teacher gave for some inputs may be served for another input."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ._rows import is_missing, serialize_json

Cells = dict[str, str | float]

# The share of the inputs whose answer is unique estimates the probability that the next answer is new (Good-Turing).
# Above this share, a stored answer is more likely wrong than right for a new input.
_MAX_UNIQUE_ANSWER_SHARE = 0.5
# Above this count, further unique answers are not stored, because each class slows every prediction.
_MAX_STORED_UNIQUE_ANSWER_COUNT = 100
# Bounds the memory for a function that returns free text. It equals the learner's limit on classes.
_MAX_ANSWER_COUNT = 10_000


def normalize_cells(row: Mapping[str, Any]) -> Cells:
    """Returns the nonempty cells of `row`, in a form that is equal for an argument and for its stored value."""
    cells: Cells = {}
    for name, value in row.items():
        if is_missing(value):
            continue
        if isinstance(value, bool | np.bool_):
            value = str(value).lower()
        if isinstance(value, int | float | np.number):
            cells[name] = float(value)
        else:
            cells[name] = value.strip() if isinstance(value, str) else serialize_json(value).strip('"')
    return cells


def _split_words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _collect_words(cells: Cells) -> set[str]:
    return _split_words(" ".join(value if isinstance(value, str) else f"{value:.15g}" for value in cells.values()))


def _hash_cells(cells: Cells) -> int:
    return hash(frozenset(cells.items()))


@dataclasses.dataclass
class _Evidence:
    """What the inputs with one answer have in common."""

    common_cells: Cells
    #: The words of the answer that occur in every one of these inputs, such as a customer's name.
    copied_words: set[str]
    input_hashes: set[int] = dataclasses.field(default_factory=set)
    credential_hashes: set[int] = dataclasses.field(default_factory=set)


class AnswerSupport:
    """An answer is supported for an input unless it may depend on a value that this input lacks. Not thread-safe.

    An answer that has occurred with only one value of an argument, or that repeats a word of all its inputs, is
    supported only for inputs with that value or word.
    """

    def __init__(self) -> None:
        self._evidence_by_answer: dict[str, _Evidence] = {}
        self._input_count = 0
        self._unique_answer_count = 0

    @property
    def is_free_text(self) -> bool:
        """Whether most inputs have an answer of their own."""
        return self._unique_answer_count > _MAX_UNIQUE_ANSWER_SHARE * self._input_count

    def add_answer(self, answer: str, cells: Cells, credential_hash: int | None) -> None:
        evidence = self._evidence_by_answer.get(answer.strip())
        if evidence is None:
            if len(self._evidence_by_answer) >= _MAX_ANSWER_COUNT:
                return
            evidence = self._evidence_by_answer[answer.strip()] = _Evidence(cells, _split_words(answer))
        evidence.common_cells = dict(evidence.common_cells.items() & cells.items())
        if evidence.copied_words:
            evidence.copied_words &= _collect_words(cells)
        if credential_hash is not None and len(evidence.credential_hashes) < 2:
            evidence.credential_hashes.add(credential_hash)
        previous_count = len(evidence.input_hashes)
        evidence.input_hashes.add(_hash_cells(cells))
        self._input_count += len(evidence.input_hashes) - previous_count
        self._unique_answer_count += (len(evidence.input_hashes) == 1) - (previous_count == 1)

    def is_supported(self, answer: str, make_cells: Callable[[], Cells], credential_hash: int) -> bool:
        """`make_cells` returns the input's cells, and is called only if the result depends on them."""
        evidence = self._evidence_by_answer.get(answer.strip())
        if evidence is None or (
            len(evidence.credential_hashes) == 1 and credential_hash not in evidence.credential_hashes
        ):
            return False
        if self.is_free_text or len(evidence.input_hashes) == 1:
            return _hash_cells(make_cells()) in evidence.input_hashes
        if not evidence.common_cells and not evidence.copied_words:
            return True
        cells = make_cells()
        return evidence.common_cells.items() <= cells.items() and (
            not evidence.copied_words or evidence.copied_words <= _collect_words(cells)
        )

    def is_worth_storing(self, answer: str) -> bool:
        """Returns false for a unique answer of a function that has returned mostly unique answers."""
        if not self.is_free_text or self._unique_answer_count <= _MAX_STORED_UNIQUE_ANSWER_COUNT:
            return True
        evidence = self._evidence_by_answer.get(answer.strip())
        return evidence is not None and len(evidence.input_hashes) > 1
