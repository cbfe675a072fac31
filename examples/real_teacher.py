"""Cascade with a sentiment model as the teacher and sentence embeddings as features. Requires torch and transformers.

    python examples/real_teacher.py TEXTS [--max-loss 0.1] [--budget 30%]

TEXTS contains one text per line. The script calls the teacher on every text, then runs each cascade from a cold start.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import askwhen
import torch
from transformers import AutoModel, AutoTokenizer, pipeline

TEACHER_MODEL_NAME = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
ENCODER_MODEL_NAME = "sentence-transformers/all-MiniLM-L6-v2"


def load_encoder() -> Callable[[str], Any]:
    tokenizer, model = AutoTokenizer.from_pretrained(ENCODER_MODEL_NAME), AutoModel.from_pretrained(ENCODER_MODEL_NAME)

    def embed_text(text: str) -> Any:
        with torch.inference_mode():
            inputs = tokenizer(text, truncation=True, max_length=256, return_tensors="pt")
            token_embeddings = model(**inputs).last_hidden_state[0]
        return torch.nn.functional.normalize(token_embeddings.mean(0), dim=0).double().numpy()

    return embed_text


def measure_calls(function: Callable[[str], str], texts: list[str]) -> tuple[list[str], float]:
    start_time = time.perf_counter()
    return [function(text) for text in texts], time.perf_counter() - start_time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--max-loss", type=float, default=0.1)
    parser.add_argument("--budget", default="30%", help="percentage of the texts to send to the teacher")
    options = parser.parse_args()
    texts = [line for line in options.texts.read_text(encoding="utf-8").splitlines() if line.strip()]
    if not texts:
        parser.error(f"{options.texts} has no texts")

    torch.set_num_threads(1)
    teacher, embed_text = pipeline("text-classification", TEACHER_MODEL_NAME, device="cpu"), load_encoder()

    def classify_sentiment(text: str) -> str:
        return str(teacher(text, truncation=True)[0]["label"])

    classify_sentiment(texts[0]), embed_text(texts[0])  # Warm-up calls load the weights into memory.
    teacher_labels, elapsed_seconds = measure_calls(classify_sentiment, texts)
    print(f"The teacher alone: {len(texts)} calls, {elapsed_seconds:.1f} s", flush=True)
    for goal in ({"max_loss": options.max_loss}, {"budget": options.budget}):
        classify_with_cascade = askwhen.cascade(item=embed_text, **goal)(classify_sentiment)
        served_labels, elapsed_seconds = measure_calls(classify_with_cascade, texts)
        label_pairs = zip(served_labels, teacher_labels, strict=True)
        agreement = sum(served_label == teacher_label for served_label, teacher_label in label_pairs) / len(texts)
        call_count = classify_with_cascade.learner.status()["labels"]
        print(f"{goal}: {call_count} calls, {agreement:.1%} agreement, {elapsed_seconds:.1f} s", flush=True)


if __name__ == "__main__":
    main()
