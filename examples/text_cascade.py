"""Text classification cascade with a 5% loss limit. A keyword rule simulates the expensive model."""

import random

import askwhen

TOPIC_KEYWORDS = {"card": ["card", "pin"], "refund": ["refund", "money back"], "transfer": ["transfer", "wire"]}


def call_expensive_model(text: str) -> str:
    return next(topic for topic, keywords in TOPIC_KEYWORDS.items() if any(keyword in text for keyword in keywords))


@askwhen.cascade(max_loss=0.05)  # Add state="intent.db" to persist the learner.
def classify_intent(text: str) -> str:
    return call_expensive_model(text)


rng = random.Random(0)
prefixes = ["where is my", "I need help with a", "question about the", "something is wrong with my"]
subjects = [keyword for keywords in TOPIC_KEYWORDS.values() for keyword in keywords]
texts = [f"{rng.choice(prefixes)} {rng.choice(subjects)} from {rng.randint(1, 28)} May" for _ in range(1000)]
agreement = sum(classify_intent(text) == call_expensive_model(text) for text in texts) / len(texts)
call_count = classify_intent.learner.status()["labels"]
print(f"{call_count} calls for {len(texts)} texts, and {agreement:.1%} agreement.")
