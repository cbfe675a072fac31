"""Tests of the help text and of common usage errors."""

import re

import pytest

CSV_TEXT = "size,noise,a,b,c\n" + "".join(f"{k},{k % 3},1,2,3\n" for k in range(30))
CHOOSE_ARGS = ("replay", "data.csv", "--kind", "choose", "--model", "linear")


@pytest.fixture(autouse=True)
def data_file(tmp_path):
    (tmp_path / "data.csv").write_text(CSV_TEXT)


@pytest.mark.parametrize("flag", ["--kind", "--model", "--rule"])
def test_help_lists_every_option_value(askwhen, flag):
    error_message = askwhen("replay", "data.csv", "--label", "[abc]", flag, "?" * 20, check=False).stderr
    choices = re.search(r"(?:choose from|the kinds are) (.*)", error_message)[1].split(", ")
    # The callback kind is available only through the API, so the help omits it.
    assert set(choices) - {"callback"} <= set(re.findall(r"[\w-]+", askwhen("help", "replay").stdout))


def test_flags_set_the_sense_count_and_features(askwhen):
    flags = ("--label", "[abc]", "--sense", "max", "--count", 2, "--features", "size", "--budget", "100%")
    assert "Numbers: size\n" in askwhen(*CHOOSE_ARGS, *flags, "--save", "s.db").stderr
    assert askwhen("decide", "s.db", "data.csv").stdout.splitlines()[1].startswith('1,"b;c"')


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (("repaly", "data.csv"), "The commands are demo, replay"),
        (("replay", "data.csv", "--budjet", 5), "See askwhen replay --help"),
        ((*CHOOSE_ARGS, "--label", "a"), "a column of costs for each option"),
        (("init", "s.db", "data.csv", "--label", "intent"), "give --kind and name each label column in full"),
        (("init", "s.db", "data.csv", "--label", "y_*", "--kind", "choose"), "name each label column in full"),
    ],
)
def test_usage_error_suggests_a_correction(askwhen, arguments, expected_message):
    result = askwhen(*arguments, check=False)
    assert result.returncode == 2 and expected_message in result.stderr


@pytest.mark.parametrize("escape_sequence", ["\x1b[31m", "\x9b31m"])
def test_control_characters_from_input_are_sanitized_in_terminal_output(askwhen, tmp_path, escape_sequence):
    (tmp_path / "escapes.csv").write_text(
        f"x{escape_sequence},g,y\n,\u00a9{escape_sequence},a{escape_sequence}\n2,b,b\n", encoding="utf-8"
    )
    flags = ("escapes.csv", "--label", "y", "--context", "g")
    results = [
        askwhen("init", "s.db", *flags, "--model", "linear"),
        askwhen("teach", "s.db", "escapes.csv"),
        askwhen("replay", *flags, "--model", "linear", "--max-loss", 0.1),
        askwhen("replay", *flags, "--rule", escape_sequence, check=False),
    ]
    for result in results:
        assert escape_sequence[0] not in result.stdout + result.stderr
    assert "\u00a9 " in results[2].stdout and f"no rule ' {escape_sequence[1:]}'" in results[-1].stderr
