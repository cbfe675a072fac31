"""Program files, edge files and time limits on the command line."""

import gzip
import json
import random
import signal

import pytest
import tables
from serve_helpers import Server

PROGRAM = "Maximize\nSubject To\n one: x[a,1] + x[b,1] = 1\nBinary\n x[a,1] x[b,1]\nEnd\n"
ROADS = {"t_depot_port": 9, "t_depot_mill": 1, "t_mill_port": 1}


def write_task(tmp_path, label, problem, costs):
    tables.write_csv(tmp_path / "data.csv", [{"feature": k / 2, **costs} for k in range(4)])
    (tmp_path / "task.toml").write_text(f'label = "{label}"\n[problem]\n{problem}\n')


def replay_task(askwhen, check=True):
    flags = ("--task", "task.toml", "--model", "linear", "--rule", "always", "--save", "s.db")
    return askwhen("replay", "data.csv", *flags, check=check)


def get_first_solution(askwhen):
    return tables.parse_json_lines(askwhen("decide", "s.db", "data.csv", "--json").stdout)[0]["solution"]


def write_road_task(tmp_path, edge_file):
    (tmp_path / "roads.csv").write_text(edge_file)
    write_task(tmp_path, "t_*", 'kind = "shortest-path"\nedges = "roads.csv"\nsource = "depot"\nsink = "port"', ROADS)


def test_compressed_program_is_described_and_stored(askwhen, tmp_path):
    (tmp_path / "plan.lp.gz").write_bytes(gzip.compress(PROGRAM.encode()))
    write_task(tmp_path, "x[*]", 'kind = "linear-program"\nfile = "plan.lp.gz"', {"x[b,1]": 5, "x[a,1]": 1})
    messages = replay_task(askwhen).stderr
    assert "Label (linear-program, maximize): " in messages
    assert "2 variables (2 integer), 1 constraint\n" in messages
    (tmp_path / "plan.lp.gz").unlink()
    assert get_first_solution(askwhen) == [1, 0]


@pytest.mark.parametrize(
    "edge_file",
    [
        "name,tail,head\nt_depot_mill,depot,a\nt_depot_port,depot,port\nt_mill_port,a,port\n",
        "tail,head\ndepot,mill\ndepot,port\nmill,port\n",
    ],
)
def test_sorted_edge_file_is_matched_to_the_label_columns(askwhen, tmp_path, edge_file):
    write_road_task(tmp_path, edge_file)
    replay_task(askwhen)
    assert get_first_solution(askwhen) == [0, 1, 1]


def test_edge_name_without_a_label_column_is_rejected(askwhen, tmp_path):
    write_road_task(tmp_path, "name,tail,head\nt_depot_mill,depot,a\nt_depot_port,depot,port\nt_mil_port,a,port\n")
    assert "no edge has the name 't_mill_port'" in replay_task(askwhen, check=False).stderr


def create_hard_knapsack_state(askwhen, tmp_path):
    """Creates s.db, and returns values that are so correlated with the weights that a solve takes minutes."""
    generator = random.Random(0)
    weights = [[round(generator.uniform(1, 1000), 3) for _ in range(150)] for _ in range(15)]
    values = [sum(column) / len(column) + 100 + generator.random() for column in zip(*weights, strict=True)]
    problem = f'kind = "knapsack"\nweights = {weights}\ncapacities = {[sum(row) / 2 for row in weights]}'
    write_task(tmp_path, "c*", problem, {f"c{k}": value for k, value in enumerate(values)})
    askwhen("init", "s.db", "data.csv", "--task", "task.toml", "--model", "linear", "--rule", "always")
    return values


def test_server_reports_a_configured_time_limit_and_keeps_the_ticket(askwhen, tmp_path):
    values = create_hard_knapsack_state(askwhen, tmp_path)
    askwhen("configure", "s.db", "--time-limit", 0.05)
    with Server(tmp_path) as server:
        ticket = server.fetch("/observe", {"item": {"feature": 1}})["ticket"]
        status_code, reply = server.send_request("/answer", {"ticket": ticket, "label": values})
        assert status_code == 503
        assert "time limit of 0.05 s" in reply["error"]
        assert server.fetch("/status")["pending"] == 1


def test_sigterm_stops_the_server_during_a_solve(askwhen, tmp_path):
    values = create_hard_knapsack_state(askwhen, tmp_path)
    with Server(tmp_path) as server:
        ticket = server.fetch("/observe", {"item": {"feature": 1}})["ticket"]
        server.connection.sock.settimeout(0.2)
        with pytest.raises(TimeoutError):
            server.send_request("/answer", {"ticket": ticket, "label": values})
        server.process.send_signal(signal.SIGTERM)
        # The timeout is below the default time limit.
        assert server.process.wait(25) == 0
    assert json.loads(askwhen("status", "s.db", "--json").stdout)["pending"] == 1
