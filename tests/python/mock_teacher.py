"""A mock teacher. Usage: mock_teacher.py [MODE FIRST_INDEX].

MODE applies from the request with the zero-based index FIRST_INDEX. Each request is logged to sent_tickets.txt.
"""

import json
import os
import sys

MODES = {
    "normal": "Replies with the class high if x > 0, and low otherwise.",
    "costs": "Replies with a cost vector instead of a class.",
    "exit": "Exits with status 3.",
    "hang": "Sends no reply.",
    "error": "Replies with an error.",
    "transient_error": "Replies with an error to request FIRST_INDEX only.",
    "ticket_error": "Replies with an error to every request for ticket FIRST_INDEX + 1.",
    "empty_label": "Replies with an empty label.",
    "unknown_ticket": "Replies with a ticket that was never issued.",
    "invalid_json": "Writes a line that is not JSON.",
    "reversed": "Buffers REVERSED_BATCH_SIZE replies and writes them in reverse order.",
    "duplicate": "Writes each reply twice.",
}
REVERSED_BATCH_SIZE = 4

requested_mode, first_index = (sys.argv[1], int(sys.argv[2])) if len(sys.argv) > 1 else ("normal", 0)
if requested_mode not in MODES:
    sys.exit(f"invalid mode {requested_mode!r}; expected one of {', '.join(MODES)}")
log_descriptor = os.open("sent_tickets.txt", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
reply_buffer = []
for request_index, line in enumerate(sys.stdin):
    request = json.loads(line)
    ticket, x = request["ticket"], request["item"]["x"]
    os.write(log_descriptor, f"{ticket} {x}\n".encode())
    reply = {"ticket": ticket, "label": "high" if x > 0 else "low"}
    mode = requested_mode if request_index >= first_index else "normal"
    if mode == "exit":
        sys.exit(3)
    if mode == "hang":
        continue
    if (
        mode == "error"
        or (mode == "transient_error" and request_index == first_index)
        or (mode == "ticket_error" and ticket == first_index + 1)
    ):
        reply = {"ticket": ticket, "error": "over quota"}
    reply |= {
        "empty_label": {"label": ""},
        "unknown_ticket": {"ticket": 10**6},
        "costs": {"label": {"c_c": 9, "c_b": -x, "c_a": x}},
    }.get(mode, {})
    reply_buffer.append("Loading..." if mode == "invalid_json" else json.dumps(reply))
    if mode != "reversed" or len(reply_buffer) == REVERSED_BATCH_SIZE:
        print("\n".join(reversed(reply_buffer * (2 if mode == "duplicate" else 1))), flush=True)
        reply_buffer.clear()
