"""Fixtures shared by all Python test suites."""

import signal

import pytest


@pytest.fixture(scope="session", autouse=True)
def default_sigint_handler():
    """Makes SIGINT interrupt the test process and its children, however pytest was started.

    A shell starts a background job with SIGINT ignored, and that disposition is inherited across exec. A handled signal
    is reset to SIG_DFL by exec, so installing Python's default handler also restores the disposition of every child.
    """
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)
