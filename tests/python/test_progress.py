import os
import select
import subprocess

import tables
from binary import BINARY
from run_helpers import init_state


def test_progress_is_written_only_to_a_terminal(askwhen, tmp_path):
    """Both processes block until stdin closes. The one with piped stderr starts first, so it runs for longer."""
    master_fd, slave_fd = os.openpty()
    processes = []
    for state, stderr_target in (("piped.db", subprocess.PIPE), ("terminal.db", slave_fd)):
        init_state(askwhen, tmp_path, 5, state=state)
        command = [BINARY, "pick", state, "-", "--budget", "1"]
        processes.append(
            subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr_target)
        )

    def read_until(expected_text):
        output = b""
        while expected_text not in output and select.select([master_fd], [], [], 20)[0]:
            output += os.read(master_fd, 4096)
        return output

    progress_output = read_until(b"sampling the pool")
    tables.write_csv(tmp_path / "pool.csv", tables.make_cost_rows(5))
    pipe_outputs, terminal_outputs = [
        process.communicate((tmp_path / "pool.csv").read_bytes()) for process in processes
    ]
    assert b"sampling the pool" in progress_output and b"\r\033[KPicked 1 of 5" in read_until(b"already")
    assert (
        pipe_outputs[1].startswith(b"Picked 1 of 5")
        and b"\033" not in pipe_outputs[0] + pipe_outputs[1] + terminal_outputs[0]
    )
    os.close(master_fd)
    os.close(slave_fd)
