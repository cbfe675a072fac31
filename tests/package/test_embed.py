"""Tests that the installed C++ package builds, and that all interfaces query the same items."""

import csv
import http.client
import json
import re
import subprocess
from pathlib import Path

import askwhen
import numpy as np
import pytest

BUILD_DIRECTORY = Path(__file__).parents[2] / "build" / "release"
FLAGS = ["--label", "y_0", "--kind", "regression", "--budget", "10%", "--horizon", "1440", "--seed", "7"]


def run_command(*command, input=None):
    result = subprocess.run(command, input=input, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install_and_build_example(directory):
    cmake_cache = dict(re.findall(r"^(\w+):\w+=(.*)$", (BUILD_DIRECTORY / "CMakeCache.txt").read_text(), re.MULTILINE))
    cmake = cmake_cache["CMAKE_COMMAND"]
    toolchain_flags = [f"-D{name}={cmake_cache[name]}" for name in ("CMAKE_CXX_COMPILER", "CMAKE_MAKE_PROGRAM")]
    run_command(cmake, "--install", BUILD_DIRECTORY, "--prefix", directory / "prefix")
    example_directory = BUILD_DIRECTORY.parents[1] / "examples" / "embed"
    run_command(
        cmake,
        "-S",
        example_directory,
        "-B",
        directory,
        "-G",
        "Ninja",
        f"-DCMAKE_PREFIX_PATH={directory / 'prefix'}",
        *toolchain_flags,
    )
    run_command(cmake, "--build", directory)


def get_http_query_mask(binary, state_path, rows):
    with subprocess.Popen([binary, "serve", state_path, "--port", "0", "--json"], stdout=subprocess.PIPE) as server:
        try:
            connection = http.client.HTTPConnection("127.0.0.1", json.loads(server.stdout.readline())["port"])

            def post_json(path, **body):
                connection.request("POST", path, json.dumps(body).encode())
                return json.load(connection.getresponse())

            query_mask = []
            for *features, label in rows.tolist():
                step = post_json("/observe", item={f"x_{j}": value for j, value in enumerate(features)})
                query_mask.append(step["ask"])
                if step["ask"]:
                    post_json("/answer", ticket=step["ticket"], label=label)
            connection.close()
            return query_mask
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def example_build(tmp_path_factory):
    directory = tmp_path_factory.mktemp("embed")
    install_and_build_example(directory)
    return directory


def test_registered_rule_resumes_from_its_state(example_build, tmp_path):
    outputs = [run_command(example_build / "custom_rule", tmp_path / "s.db").split() for _ in range(2)]
    assert outputs == [["4", "8"], ["12", "16", "20"]]
    # The custom rule is not registered in the command, and `export` does not require it.
    assert len(run_command(BUILD_DIRECTORY / "askwhen", "export", tmp_path / "s.db").splitlines()) == 6


def test_installed_example_command_line_http_and_python_query_the_same_items(example_build, tmp_path):
    binary = example_build / "prefix" / "bin" / "askwhen"
    features = np.random.default_rng(0).normal(size=(400, 3))
    rows = np.column_stack([features, features @ [1, -2, 0.5] + np.sin(3 * features[:, 0])]).round(4)
    csv_path = tmp_path / "rows.csv"
    np.savetxt(csv_path, rows, "%.4f", ",", header="x_0,x_1,x_2,y_0", comments="")

    lines = run_command(example_build / "embed", input="\n".join(" ".join(map(str, row)) for row in rows)).splitlines()
    embedded_query_mask = [line.startswith("measure") for line in lines]
    assert 20 <= sum(embedded_query_mask) <= 60
    estimates = np.array([float(line.split()[1]) for line in lines])
    assert np.mean((estimates - rows[:, 3])[200:] ** 2) < rows[:, 3].var() / 4

    learner = askwhen.Learner(askwhen.problems.Regression(), budget="10%", horizon=1440, seed=7)
    for row, expected in zip(rows, embedded_query_mask, strict=True):
        step = learner.observe(row[:3])
        assert step.ask == expected
        if step.ask:
            learner.answer(step.ticket, row[3])

    run_command(binary, "replay", csv_path, *FLAGS, "--log", tmp_path / "log.csv")
    with open(tmp_path / "log.csv") as log:
        assert [line["asked"] == "1" for line in csv.DictReader(log)] == embedded_query_mask

    # The label column is left empty because init would import its values as existing labels.
    np.savetxt(csv_path, features.round(4), "%.4f,%.4f,%.4f,", header="x_0,x_1,x_2,y_0", comments="")
    run_command(binary, "init", tmp_path / "s.db", csv_path, *FLAGS)
    assert get_http_query_mask(binary, tmp_path / "s.db", rows) == embedded_query_mask
