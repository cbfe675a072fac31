"""A teacher that classifies each item with a model served by an OpenAI-compatible endpoint.

export OPENAI_BASE_URL=http://localhost:8000/v1 OPENAI_API_KEY=...
askwhen run study.db items.csv --parallel 8 --teacher 'python3 openai_chat.py --model NAME refund delivery other'
"""

import argparse
import json
import os
import sys
import threading
import urllib.request
from http.client import HTTPException
from typing import Any


def classify_item(item: object, options: argparse.Namespace) -> str:
    # The item is sent in a user message to separate it from the system instructions.
    instructions = f"{options.prompt} Reply with exactly one of these, and nothing else: {', '.join(options.classes)}"
    messages = [
        {"role": "system", "content": instructions},
        {"role": "user", "content": json.dumps(item, ensure_ascii=False)},
    ]
    request = urllib.request.Request(
        options.url.rstrip("/") + "/chat/completions",
        json.dumps({"model": options.model, "messages": messages}).encode(),
        {"Content-Type": "application/json"},
    )
    if api_key := os.environ.get("OPENAI_API_KEY", "").strip():
        # An unredirected header prevents a redirect from sending api_key to another host.
        request.add_unredirected_header("Authorization", f"Bearer {api_key}")
    with urllib.request.urlopen(request, timeout=options.timeout) as response:
        content = str(json.load(response)["choices"][0]["message"]["content"]).strip()
    for candidate in (content, content.strip("\"'`*.")):
        for class_name in sorted(options.classes, key=lambda class_name: class_name != candidate):
            if class_name.casefold() == candidate.casefold():
                return str(class_name)
    raise ValueError(f"the model said {content[:80]!r}, which is not one of the classes")


def handle_query(query: dict[str, Any], options: argparse.Namespace, output_lock: threading.Lock) -> None:
    try:
        reply = {"label": classify_item(query["item"], options)}
    except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
        reply = {"error": f"{type(error).__name__}: {error}"}  # askwhen retries after a backoff delay.
    with output_lock:
        print(json.dumps({"ticket": query["ticket"], **reply}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("classes", nargs="+")
    parser.add_argument("--model", required=True)
    parser.add_argument("--url", default=os.environ.get("OPENAI_BASE_URL"), help="default: $OPENAI_BASE_URL")
    parser.add_argument("--prompt", default="Classify the item that the user gives as JSON.")
    parser.add_argument("--timeout", type=float, default=120, help="seconds for each request")
    options = parser.parse_args()
    if not options.url:
        parser.error("give the endpoint with --url or OPENAI_BASE_URL")
    output_lock = threading.Lock()
    # askwhen's --parallel bounds the number of threads.
    for line in sys.stdin.buffer:
        threading.Thread(target=handle_query, args=(json.loads(line), options, output_lock)).start()


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
