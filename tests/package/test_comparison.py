import json
import os
import pickle
import signal
import threading
import time

import askwhen
import numpy as np
import pytest
from askwhen import problems


def test_metrics_text_and_html_match_the_command_line(frame, command, tmp_path):
    frame.to_csv(tmp_path / "rows.csv", index=False)
    flags = ["compare", "rows.csv", "--label", "label", "--model", "linear", "--rule", "value,margin", "--seeds", 3]
    result = askwhen.compare(frame, label="label", model="linear", rules=["value", "margin"], seeds=3)
    assert result.to_dict() == json.loads(command(*flags, "--json"))
    assert repr(result) == command(*flags).rstrip()
    separate_labels_result = askwhen.compare(
        frame.drop(columns="label"), frame.label, model="linear", rules="value,margin", seeds=3
    )
    assert separate_labels_result.to_dict() == result.to_dict()
    result.to_html(tmp_path / "report.html")
    command(*flags, "--report", "command.html")
    page, call_text = (tmp_path / "report.html").read_text().split("<pre>")
    assert page == (tmp_path / "command.html").read_text().split("<pre>")[0]
    assert "seeds=3" in call_text
    assert pickle.loads(pickle.dumps(separate_labels_result)).to_html() == separate_labels_result.to_html()


def test_decision_problem_metrics_match_the_command_line(command, tmp_path):
    x = np.random.default_rng(0).normal(size=(200, 4)).round(3)
    np.savetxt(tmp_path / "rows.csv", x, "%.3f", ",", header="x_0,x_1,y_0,y_1", comments="")
    flags = ["--label", "y_*", "--kind", "choose", "--model", "linear", "--budget", 40, "--seeds", 2, "--json"]
    result = askwhen.compare(x[:, :2], x[:, 2:], problems.Choose(), model="linear", budget=40, seeds=2)
    assert result["near_degeneracy"] and result.to_dict() == json.loads(command("compare", "rows.csv", *flags))


def test_invalid_input_error_reports_the_cause(frame):
    with pytest.raises(askwhen.InputError, match="from 2 to 1000 seeds"):
        askwhen.compare(frame, label="label", seeds=1)
    frame.loc[7, "label"] = None
    with pytest.raises(askwhen.InputError, match="row 7"):
        askwhen.compare(frame, label="label", problem=problems.Classification())


def test_ctrl_c_stops_the_trials_that_are_running():
    x = np.random.default_rng(0).normal(size=(20_000, 2))
    worker_thread_flags = []

    def solve_and_interrupt(costs):
        worker_thread_flags.append(threading.current_thread() is not threading.main_thread())
        if worker_thread_flags[-1] and len(worker_thread_flags) == 200:
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.3)
        return np.eye(2)[costs.argmin()]

    with pytest.raises(KeyboardInterrupt):
        askwhen.compare(x, x, problems.Callback(solve_and_interrupt, 2), model="linear", rules="random", threads=1)
    assert len(worker_thread_flags) < len(x)
