"""The cascade decorator, which serves a local model's predictions instead of calling an expensive function."""

from __future__ import annotations

import contextlib
import functools
import inspect
import threading
import types
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any, ParamSpec, Protocol, TypeVar, cast

from . import _core
from ._answers import NO_ANSWER
from ._arguments import ArgumentConverter, CallInput, get_receiver_name
from ._cascade_controller import CascadeController, LocalAnswer, TeacherCall, logger
from ._client import DEFAULT_TIMEOUT, Client
from ._instances import InstanceRegistry, compute_digest
from ._learner import FilePath, Learner
from ._task import make_task
from .problems import Problem

P = ParamSpec("P")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)

# Bounds the memory and the open files of a method whose instances all differ, such as by a request id.
_MAX_INSTANCE_LEARNER_COUNT = 256
_NO_INSTANCE = object()


class CascadedFunction(Protocol[P, R_co]):
    """The wrapper that `cascade` returns. Its `learner` attribute is the `Learner` or, with `url`, the `Client`."""

    learner: Any

    def __call__(self, *args: P.args, **keywords: P.kwargs) -> R_co: ...

    def __get__(self, instance: Any, owner: Any = None) -> CascadedFunction[..., R_co]: ...


class _ControllerSelector:
    """Selects the controller of a call: one for a function, and one for each distinct instance of a method."""

    def __init__(
        self,
        function: Callable[..., Any],
        make_controller: Callable[[str | None], CascadeController],
        instance_key: Callable[[Any], Any] | None,
        share_instances: bool,
    ) -> None:
        self.receiver_name = None if share_instances else get_receiver_name(function)
        self._function_name = getattr(function, "__qualname__", "")
        self._make_controller = make_controller
        self._instance_key = instance_key
        self._instances = InstanceRegistry(self._function_name.rpartition(".")[0])
        self.default_controller = make_controller(None)
        self._controllers: dict[str, CascadeController] = {}
        self._has_reported_limit = False

    def find_controller(self, instance: Any) -> CascadeController | None:
        """Returns None if `instance` would exceed the limit on learners."""
        if instance is _NO_INSTANCE:
            return self.default_controller
        if self._instance_key is not None:
            digest: str | None = compute_digest(self._instance_key(instance))
        else:
            digest = self._instances.get_identity(instance).get_digest(instance)
        if digest is None:
            return self.default_controller
        if digest not in self._controllers and len(self._controllers) < _MAX_INSTANCE_LEARNER_COUNT:
            # If threads race, `setdefault` keeps one controller, and the others have not written anything.
            self._controllers.setdefault(digest, self._make_controller(digest))
        controller = self._controllers.get(digest)
        if controller is None and not self._has_reported_limit:
            self._has_reported_limit = True
            logger.warning(
                "%s has %d learners, so further instances always call it; pass instance_key or share_instances",
                self._function_name,
                _MAX_INSTANCE_LEARNER_COUNT,
            )
        return controller

    def get_learner(self, instance: Any) -> Learner | Client:
        """On the class, returns the only instance learner if there is exactly one."""
        if instance is _NO_INSTANCE and len(self._controllers) == 1:
            return next(iter(self._controllers.values())).learner
        controller = self.find_controller(instance)
        if controller is None:
            raise AttributeError(f"the instance has no learner, because the limit is {_MAX_INSTANCE_LEARNER_COUNT}")
        return controller.learner

    def get_instance(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if self.receiver_name is None:
            return _NO_INSTANCE
        return args[0] if args else keywords.get(self.receiver_name, _NO_INSTANCE)

    @contextlib.contextmanager
    def ignore_assignments(self, instance: Any) -> Iterator[None]:
        """Wraps a call of the method, whose assignments to attributes must not select another learner."""
        try:
            yield
        finally:
            if instance is not _NO_INSTANCE and self._instance_key is None:
                self._instances.get_identity(instance).ignore_changes(instance)


class _CascadedMethod:
    """Behaves like the function `wrapper`, except that `learner` depends on the instance."""

    def __init__(self, wrapper: Callable[..., Any], selector: _ControllerSelector, instance: Any) -> None:
        self._wrapper, self._selector, self._instance = wrapper, selector, instance
        self.__doc__, self.__module__ = wrapper.__doc__, wrapper.__module__

    @property
    def learner(self) -> Learner | Client:
        return self._selector.get_learner(self._instance)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_wrapper"), name)

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return self._wrapper(*args, **keywords)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        return types.MethodType(_CascadedMethod(self._wrapper, self._selector, instance), instance)

    def __reduce__(self) -> str:
        return self._wrapper.__qualname__


def _wrap_sync(
    function: Callable[..., Any], selector: _ControllerSelector, converter: ArgumentConverter
) -> Callable[..., Any]:
    def call_sync(*args: Any, **keywords: Any) -> Any:
        instance = selector.get_instance(args, keywords)
        if (controller := selector.find_controller(instance)) is None:
            return function(*args, **keywords)
        call_input = converter.convert_arguments(args, keywords)
        while isinstance(route := controller.begin_call(call_input), Future):
            route.result()
        if isinstance(route, LocalAnswer):
            return route.value
        answer = NO_ANSWER
        try:
            with controller.mark_active(), selector.ignore_assignments(instance):
                answer = function(*args, **keywords)
        finally:
            controller.end_call(route, answer)
        return answer

    return call_sync


def _abandon_call(controller: CascadeController, route: Any) -> None:
    """Ends the call of a cancelled task, without blocking the event loop on a request."""
    if not isinstance(route, TeacherCall):
        return
    if isinstance(controller.learner, Client):
        threading.Thread(target=controller.end_call, args=(route, NO_ANSWER)).start()
    else:
        controller.end_call(route, NO_ANSWER)


async def _begin_call_async(
    controller: CascadeController, call_input: CallInput
) -> LocalAnswer | TeacherCall | Future[None]:
    import asyncio

    if not isinstance(controller.learner, Client):
        return controller.begin_call(call_input)
    task = asyncio.ensure_future(asyncio.to_thread(controller.begin_call, call_input))
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        # The request continues in its thread, and may still issue a ticket.
        task.add_done_callback(
            lambda _: None if task.cancelled() or task.exception() else _abandon_call(controller, task.result())
        )
        raise


async def _end_call_async(controller: CascadeController, call: TeacherCall, answer: Any) -> None:
    import asyncio

    if isinstance(controller.learner, Client):
        await asyncio.shield(asyncio.to_thread(controller.end_call, call, answer))
    else:
        controller.end_call(call, answer)


def _wrap_async(
    function: Callable[..., Any], selector: _ControllerSelector, converter: ArgumentConverter
) -> Callable[..., Any]:
    import asyncio

    async def call_async(*args: Any, **keywords: Any) -> Any:
        instance = selector.get_instance(args, keywords)
        if (controller := selector.find_controller(instance)) is None:
            return await function(*args, **keywords)
        call_input = converter.convert_arguments(args, keywords)
        while isinstance(route := await _begin_call_async(controller, call_input), Future):
            await asyncio.wrap_future(route)
        if isinstance(route, LocalAnswer):
            return route.value
        try:
            with controller.mark_active(), selector.ignore_assignments(instance):
                answer = await function(*args, **keywords)
        except Exception:
            await _end_call_async(controller, route, NO_ANSWER)
            raise
        except BaseException:
            _abandon_call(controller, route)
            raise
        await _end_call_async(controller, route, answer)
        return answer

    return call_async


def cascade(
    problem: Problem | None = None,
    *,
    item: Callable[..., Any] | None = None,
    state: FilePath | None = None,
    url: str | None = None,
    token: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    instance_key: Callable[[Any], Any] | None = None,
    share_instances: bool = False,
    **keywords: Any,
) -> Callable[[Callable[P, R]], CascadedFunction[P, R]]:
    """Returns a decorator that serves local predictions, and calls the sync or async function only when needed.

        @askwhen.cascade(max_loss=0.05, state="intent.db")
        def intent(text: str) -> str:
            return call_the_llm(text)

    `state` and `keywords` are passed to `Learner`, which is available as `intent.learner`. With `url`, the learner is
    `connect(url, token, timeout)` instead. The function's arguments, except credentials, are the features, unless
    `item` maps the same arguments to other features. Without a `problem`, float answers imply regression and other
    answers classification. The function's exceptions propagate. If the learner fails, the function is called.

    The instances of a class share a learner if their attributes are equal, if `instance_key(instance)` is equal, or
    with `share_instances`.
    """
    if callable(problem):
        raise TypeError("call the decorator, as in @askwhen.cascade(max_loss=0.05)")
    if url is not None and state is not None:
        raise _core.InputError("pass either `state` or `url`; the server has its own state")
    if url is None and token is not None:
        raise _core.InputError("`token` requires `url`")

    def decorate_function(function: Callable[P, R]) -> CascadedFunction[P, R]:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a cascade requires a function that returns one answer, not a generator")
        options = {name: value for name, value in keywords.items() if name != "task"}
        task = make_task(problem, keywords.get("task"), {"cascade": True, **options})
        state_path = None if state is None else Path(state).absolute()

        def make_controller(digest: str | None) -> CascadeController:
            if url is not None:
                if digest is not None:
                    raise _core.InputError(
                        "a server has one learner, which instances with attributes do not share by default; "
                        "pass share_instances=True"
                    )
                requested_task = make_task(problem, keywords.get("task"), options)
                return CascadeController(function, Client(url, token, timeout=timeout), requested_task)
            file = state_path.with_stem(f"{state_path.stem}.{digest}") if state_path and digest else state_path
            return CascadeController(function, Learner._create_live(problem, task, file), task)

        selector = _ControllerSelector(function, make_controller, instance_key, share_instances)
        is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
        wrap_function = _wrap_async if is_async else _wrap_sync
        wrapper: Any = functools.wraps(function)(
            wrap_function(function, selector, ArgumentConverter(function, item, task))
        )
        if selector.receiver_name is None:
            wrapper.learner = selector.default_controller.learner
        else:
            wrapper = _CascadedMethod(wrapper, selector, _NO_INSTANCE)
        return cast("CascadedFunction[P, R]", wrapper)

    return decorate_function
