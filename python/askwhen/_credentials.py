"""Recognizes credentials among a function's arguments, so that they are neither learned nor stored."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Mapping
from typing import Any

REDACTED_TEXT = "[credential]"

# Matches the end of a snake_case name, so `password_length`, `max_tokens` and `author` are ordinary features.
_CREDENTIAL_NAME = re.compile(
    r"""(^|_)(
        (api|access|secret|private|auth|client|license|licence|signing|encryption|subscription|account|service|master
            |session|app|ssh|openai|anthropic)_?keys?(_id)?
        | (api|access|auth|refresh|bearer|session|id|csrf|oauth)_?tokens? | token
        | secrets? | pass(word|wd|phrase)s? | pwd | credentials? | creds | auth | authorization | bearer | jwt
        | cookies? | dsn | connection_string
    )(_?\d+)?$""",
    re.VERBOSE,
)
# An argument such as `key` or `vendor_key` is a credential only if its value is long and has letters and digits.
_KEY_NAME = re.compile(r"(^|_)key$")
_OPAQUE_VALUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\S{16,}")
# The published formats of common API keys, of JSON Web Tokens and of bearer headers, and the password of a URL.
_CREDENTIAL_TEXT = re.compile(
    r"""\b(?:
        sk-(?=[\w-]{0,64}\d)[\w-]{8,} | [sr]k_(?:live|test)_\w{8,} | (?:gh[pousr]|github_pat|hf|gsk)_\w{20,}
        | xox[abprs]-[\w-]{10,} | A[KS]IA[0-9A-Z]{16} | AIza[\w-]{30,} | eyJ[\w-]{8,256}\.[\w-]{8,}\.[\w-]*
        | Bearer\ (?=[\w.~+/-]{0,64}\d)[\w.~+/-]{8,}=*
        | (?<=://)[^\s/:@]{1,128}:[^\s/@]{1,256}(?=@)
    )""",
    re.VERBOSE | re.ASCII,
)
# Every match of `_CREDENTIAL_TEXT` requires one of these substrings, which are much faster to search for.
_CREDENTIAL_MARKERS = ("sk-", "_", "xox", "IA", "AIza", "eyJ", "Bearer ", "://")


@functools.lru_cache(maxsize=4096)
def _classify_name(name: str) -> tuple[bool, bool]:
    """Returns whether `name` denotes a credential, and whether it denotes a key of any kind."""
    snake_case_name = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", name).lower().strip("_")
    return bool(_CREDENTIAL_NAME.search(snake_case_name)), bool(_KEY_NAME.search(snake_case_name))


def _is_credential(name: str, value: Any) -> bool:
    is_credential_name, is_key_name = _classify_name(name)
    if is_credential_name:
        return not isinstance(value, bool)
    if isinstance(value, str):
        return is_key_name and _OPAQUE_VALUE.fullmatch(value) is not None
    # Pydantic's SecretStr and SecretBytes have this method.
    return hasattr(type(value), "get_secret_value")


def _is_credential_header(value: list[Any] | tuple[Any, ...]) -> bool:
    """Returns whether `value` is a (name, value) pair such as ("X-Api-Key", "...")."""
    is_pair = isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], str) and " " not in value[0]
    return is_pair and _is_credential(value[0], value[1])


def remove_credentials(value: Any, feature_names: Collection[str], credentials: list[Any]) -> Any:
    """Returns a copy of `value` without credentials at any depth, and appends them to `credentials`.

    A top-level key in `feature_names` is kept regardless of its name.
    """
    if isinstance(value, str):
        if not any(map(value.__contains__, _CREDENTIAL_MARKERS)):
            return value
        matches = _CREDENTIAL_TEXT.findall(value)
        credentials += matches
        return _CREDENTIAL_TEXT.sub(REDACTED_TEXT, value) if matches else value
    if isinstance(value, list | tuple):
        if _is_credential_header(value):
            credentials.append(value[1])
            return [value[0], REDACTED_TEXT]
        return [entry if type(entry) is float else remove_credentials(entry, (), credentials) for entry in value]
    if not isinstance(value, Mapping) and not hasattr(value, "items"):
        return value
    cells = {}
    for name, cell in value.items():
        if name not in feature_names and _is_credential(str(name), cell):
            credentials.append(cell)
        else:
            cells[name] = remove_credentials(cell, (), credentials)
    return cells
