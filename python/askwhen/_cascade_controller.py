"""Routes each call of a cascade to the local model or to the teacher, and learns the teacher's answers."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
import enum
import functools
import logging
import os
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any, NamedTuple

from . import _answers, _cascade_settings, _core
from ._answer_support import AnswerSupport, Cells, normalize_cells
from ._arguments import CallInput
from ._client import Client, LearnerDescription, RemoteStep
from ._learner import Learner
from ._rows import TableAdapter, serialize_json
from ._task import Task

# After a failure that took this many seconds, such as a timeout, calls bypass the learner for `_BYPASS_SECONDS`.
_SLOW_FAILURE_SECONDS = 1.0
_BYPASS_SECONDS = 10.0
# A persistent failure is logged once in this many seconds, so that an outage does not flood the log.
_WARNING_INTERVAL_SECONDS = 60.0
# An outcome that fails this many times while the learner is available is discarded.
_MAX_DELIVERY_ATTEMPT_COUNT = 3
# The stored labels are read again when their count has grown by this factor, so the total cost is linear.
_LABEL_RELOAD_FACTOR = 1.1

logger = logging.getLogger("askwhen")
# The cascades whose functions are on the current call stack. A recursive call must not wait for its own caller.
_active_controllers: contextvars.ContextVar[tuple[CascadeController, ...]] = contextvars.ContextVar(
    "askwhen_active_controllers", default=()
)
_controllers: weakref.WeakSet[CascadeController] = weakref.WeakSet()


class LocalAnswer(NamedTuple):
    value: Any


class CallReason(enum.Enum):
    NO_LABELS = enum.auto()
    QUERIED = enum.auto()
    UNSUPPORTED_ANSWER = enum.auto()
    LEARNER_UNAVAILABLE = enum.auto()


@dataclasses.dataclass(frozen=True)
class TeacherCall:
    """An instruction to call the function, and then `CascadeController.end_call`."""

    reason: CallReason
    call_input: CallInput
    ticket: int = 0
    #: The future on which the other callers wait, if this is the first call.
    completion: Future[None] | None = None


@dataclasses.dataclass
class _Outcome:
    """The label of a ticket, or its cancellation if `label` is None."""

    ticket: int
    label: Any = None
    is_local_answer_served: bool = False
    attempt_count: int = 0


class CascadeController:
    """The state of one cascade. No lock is held while the function runs, and no failure of the learner propagates."""

    def __init__(self, function: Callable[..., Any], learner: Learner | Client, task: Task) -> None:
        self.learner = learner
        self._task = task
        self._function_name = getattr(function, "__qualname__", repr(function))
        self._return_annotation = _answers.get_return_type(function)
        self._has_closed_type = _answers.is_closed_type(self._return_annotation)
        self._description: LearnerDescription | None = None
        self._answer_format: str | None = None
        self._has_labels = False
        goal = task.get("goal", {})
        self._serializes_first_calls = "budget" in goal or not (goal.get("max_loss") or goal.get("break_even"))
        self._settings_error: str | None = None
        self._bypass_end_time = self._next_warning_time = 0.0
        self._support = AnswerSupport()
        self._loaded_label_count = 0
        self._reset_process_state()
        _controllers.add(self)
        if isinstance(learner, Learner):
            self._open_local_learner(learner)

    def _reset_process_state(self) -> None:
        """Also runs after a fork, because the child inherits neither the parent's threads nor its tickets."""
        self._lock = threading.Lock()
        self._first_call: Future[None] | None = None
        self._undelivered_outcomes: deque[_Outcome] = deque()
        # The calls that the learner did not request, and that later queries must offset under a percentage budget.
        self._excess_call_count = 0

    def _open_local_learner(self, learner: Learner) -> None:
        try:
            learner._find_schema()
        except Exception as error:
            # If the state has opened, the error is a conflict between the keywords and its task.
            if learner._schema is not None:
                raise
            self._report_failure(error, time.monotonic())
        _cascade_settings.validate_settings(learner, self._return_annotation)

    def _report_failure(self, error: Exception, start_time: float) -> None:
        now = time.monotonic()
        if now - start_time >= _SLOW_FAILURE_SECONDS and not isinstance(error, _core.InputError):
            self._bypass_end_time = now + _BYPASS_SECONDS
        if now >= self._next_warning_time:
            self._next_warning_time = now + _WARNING_INTERVAL_SECONDS
            logger.warning("the learner of %s failed, so the function is called: %s", self._function_name, error)

    def _find_description(self) -> LearnerDescription | None:
        if self._description is None:
            if isinstance(self.learner, Learner):
                self._description = _cascade_settings.describe_learner(self.learner)
            else:
                _cascade_settings.validate_server_settings(self._task, self.learner._get_description())
                self._description = self.learner._get_description()
        return self._description

    def _get_description(self) -> LearnerDescription:
        description = self._find_description()
        assert description is not None
        return description

    def _get_budget(self) -> int | str | None:
        budget: int | str | None = self._get_description().settings.get("goal", {}).get("budget")
        return budget

    def _resolve_answer_format(self, answer: Any) -> str:
        if self._answer_format is not None:
            return self._answer_format
        description = self._find_description()
        kind = description.kind if description else self._task.get("problem", {}).get("kind")
        stored_format = _answers.parse_answer_format(description.labels) if description else None
        return stored_format or _answers.infer_answer_format(
            self._return_annotation, answer, kind == "classification" if kind else None
        )

    def begin_call(self, call_input: CallInput) -> LocalAnswer | TeacherCall | Future[None]:
        """Returns the answer to serve, an instruction to call the function, or a future to await before retrying.

        Waiting for the first label keeps concurrent callers within the budget.
        """
        if self._settings_error is not None:
            raise _core.InputError(self._settings_error)
        if not self._has_labels:
            serialize_json(call_input.item)
        start_time = time.monotonic()
        if start_time >= self._bypass_end_time:
            try:
                return self._route_call(call_input)
            except Exception as error:
                # An argument of an unsupported type is the caller's error.
                serialize_json(call_input.item)
                self._report_failure(error, start_time)
        return TeacherCall(CallReason.LEARNER_UNAVAILABLE, call_input)

    def _route_call(self, call_input: CallInput) -> LocalAnswer | TeacherCall | Future[None]:
        if not self._has_labels and self.learner.status()["labels"] == 0:
            with self._lock:
                if not self._has_labels:
                    if not self._serializes_first_calls or self in _active_controllers.get():
                        return TeacherCall(CallReason.NO_LABELS, call_input)
                    if self._first_call is not None:
                        return self._first_call
                    self._first_call = Future()
                    # A running future cannot be cancelled by one of the tasks that wait for it.
                    self._first_call.set_running_or_notify_cancel()
                    return TeacherCall(CallReason.NO_LABELS, call_input, completion=self._first_call)
        if self._answer_format is None:
            self._get_description()
            # A server's columns do not encode the return type, so its first answer determines the format.
            if isinstance(self.learner, Learner):
                self._answer_format = self._resolve_answer_format(_answers.NO_ANSWER)
        self._has_labels = True
        # If this process is killed during the call, the lease lets another process withdraw the ticket.
        observe = self.learner._observe_with_lease if isinstance(self.learner, Learner) else self.learner.observe
        step = observe(call_input.item)
        if self._undelivered_outcomes:
            self._redeliver_outcomes()
        if step.ask:
            return self._decline_query(step, call_input) or TeacherCall(CallReason.QUERIED, call_input, step.ticket)
        return (
            self._make_local_answer(step, call_input)
            or self._retry_unsupported_answer(step, call_input)
            or TeacherCall(CallReason.UNSUPPORTED_ANSWER, call_input)
        )

    def _make_cells(self, item: Any) -> Cells:
        features = self._get_description().features
        return normalize_cells(TableAdapter([item]).convert_to_dicts(slice(None), features)[0])

    def _make_local_answer(self, step: _core.Step | RemoteStep, call_input: CallInput) -> LocalAnswer | None:
        """Returns None if the predicted class is not supported for `call_input`."""
        answer_format = self._resolve_answer_format(_answers.NO_ANSWER)
        if answer_format in _answers.CLASS_FORMATS:
            return self._make_class_answer(step.decision, call_input)
        labels = self._get_description().labels
        return LocalAnswer(_answers.convert_prediction_to_answer(answer_format, step.prediction, labels))

    def _make_class_answer(self, class_name: str | None, call_input: CallInput) -> LocalAnswer | None:
        if class_name is None:
            return None
        answer = _answers.convert_class_to_answer(self._resolve_answer_format(_answers.NO_ANSWER), class_name)
        if isinstance(self._return_annotation, enum.EnumMeta):
            return LocalAnswer(self._return_annotation(answer))
        if self._has_closed_type or answer is None or isinstance(answer, bool):
            return LocalAnswer(answer)
        make_cells = functools.partial(self._make_cells, call_input.item)
        with self._lock:
            is_supported = self._support.is_supported(class_name, make_cells, call_input.credential_hash)
        return LocalAnswer(answer) if is_supported else None

    def _retry_unsupported_answer(self, step: _core.Step | RemoteStep, call_input: CallInput) -> LocalAnswer | None:
        """Consults the labels of other processes. Once a counted budget is spent, serves the best supported class."""
        status, budget = self.learner.status(), self._get_budget()
        if isinstance(self.learner, Learner) and status["labels"] > _LABEL_RELOAD_FACTOR * self._loaded_label_count:
            self._load_support(self.learner)
        is_budget_spent = isinstance(budget, int) and status["asked"] >= budget
        probabilities = step.prediction
        class_names = sorted(probabilities, key=probabilities.get, reverse=True) if is_budget_spent else [step.decision]
        return next(filter(None, (self._make_class_answer(name, call_input) for name in class_names)), None)

    def _load_support(self, learner: Learner) -> None:
        description, rows = self._get_description(), learner.export()
        generated_columns = {*description.labels, *map(learner._make_column_name, ("ticket", "probability"))}
        with self._lock:
            self._loaded_label_count = len(rows)
            for row in rows:
                cells = normalize_cells({name: cell for name, cell in row.items() if name not in generated_columns})
                self._support.add_answer(row[description.labels[0]], cells, None)

    def _decline_query(self, step: _core.Step | RemoteStep, call_input: CallInput) -> LocalAnswer | None:
        """Offsets an excess call by serving a queried item locally. Only every second query is eligible."""
        if self._excess_call_count <= 0 or step.ticket % 2 == 1:
            return None
        local_answer = self._make_local_answer(step, call_input)
        if local_answer is not None:
            with self._lock:
                self._excess_call_count -= 1
            self._deliver_outcome(_Outcome(step.ticket, is_local_answer_served=True))
        return local_answer

    @contextlib.contextmanager
    def mark_active(self) -> Iterator[None]:
        """Wraps a call of the function."""
        token = _active_controllers.set((*_active_controllers.get(), self))
        try:
            yield
        finally:
            # An abandoned coroutine is closed in a different context, where `reset` raises ValueError.
            with contextlib.suppress(ValueError):
                _active_controllers.reset(token)

    def end_call(self, call: TeacherCall, answer: Any) -> None:
        """Learns `answer`, which is NO_ANSWER if the function raised."""
        label = None
        try:
            if answer is not _answers.NO_ANSWER and call.reason is not CallReason.LEARNER_UNAVAILABLE:
                label = self._learn_answer(call, answer)
        except Exception as error:
            if isinstance(error, _cascade_settings.SettingsError):
                self._settings_error = str(error)
            self._report_unlearned_answer(error)
        finally:
            if call.completion is not None:
                with self._lock:
                    self._first_call = None
                    self._serializes_first_calls = answer is _answers.NO_ANSWER
                call.completion.set_result(None)
        if call.reason is CallReason.QUERIED:
            self._deliver_outcome(_Outcome(call.ticket, label))

    def _report_unlearned_answer(self, error: Exception) -> None:
        logger.warning("an answer of %s was returned but not learned: %s", self._function_name, error)

    def _learn_answer(self, call: TeacherCall, answer: Any) -> Any:
        """Returns the label to store, or None. If `call` has no ticket, this method also stores the label."""
        item, credential_hash = call.call_input
        self._find_description()
        with self._lock:
            if isinstance(answer, enum.Enum):
                self._return_annotation = type(answer)
            if isinstance(self.learner, Learner) and self._find_description() is None:
                _cascade_settings.initialize_schema(self.learner, item, self._resolve_answer_format(answer), answer)
            answer_format = self._resolve_answer_format(answer)
            label = _answers.convert_answer_to_label(answer_format, answer, self._get_description().labels)
            self._answer_format = answer_format
            if call.reason is CallReason.UNSUPPORTED_ANSWER and isinstance(self._get_budget(), str):
                self._excess_call_count += 1
            if isinstance(label, str) and not self._has_closed_type:
                self._support.add_answer(label, self._make_cells(item), credential_hash)
                if not self._support.is_worth_storing(label):
                    return None
        if call.reason is not CallReason.QUERIED:
            self._store_unrequested_label(item, label, call.reason is CallReason.NO_LABELS)
        return label

    def _store_unrequested_label(self, item: Any, label: Any, observes_item: bool) -> None:
        """Obtains a ticket for the label if possible, so that the call counts against a counted budget."""
        ticket = self.learner.observe(item).ticket if observes_item else None
        if ticket is None and isinstance(self.learner, Learner):
            if isinstance(self._get_budget(), int):
                with contextlib.suppress(_core.InputError):
                    ticket = next(iter(self.learner.pick([item], 1).tickets), None)
            if ticket is None:
                self.learner.teach(item, label)
        if ticket is not None:
            self._deliver_outcome(_Outcome(ticket, label))
        self._has_labels = self._has_labels or self.learner.status()["labels"] > 0

    def _deliver_outcome(self, outcome: _Outcome) -> bool:
        """Returns false if the learner is unavailable. The outcome is then queued for a later call."""
        start_time = time.monotonic()
        try:
            if outcome.label is not None:
                try:
                    self.learner.answer(outcome.ticket, outcome.label)
                    return True
                except _core.InputError as error:
                    self._report_unlearned_answer(error)
            self.learner.cancel(outcome.ticket, served=outcome.is_local_answer_served)
        except Exception as error:
            self._report_failure(error, start_time)
            outcome.attempt_count += 1
            if outcome.attempt_count < _MAX_DELIVERY_ATTEMPT_COUNT:
                self._undelivered_outcomes.append(outcome)
            return False
        return True

    def _redeliver_outcomes(self) -> None:
        # Another thread may empty the queue.
        with contextlib.suppress(IndexError):
            while self._deliver_outcome(self._undelivered_outcomes.popleft()):
                pass


def _reset_controllers() -> None:
    for controller in _controllers:
        controller._reset_process_state()


os.register_at_fork(after_in_child=_reset_controllers)
