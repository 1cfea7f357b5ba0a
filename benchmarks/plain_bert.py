"""BERT as a tutorial trains and runs it: transformers, float32, all layers, one padded length.

Run as a script by `pretrained.py`:

    plain_bert.py fit ENCODER SET_DIR EPOCHS
    plain_bert.py race ENCODER SET_DIR MODEL_DIR     a fenlei model's rate beside transformers'
"""

import json
import sys
import time

import numpy as np
import torch
import transformers
from measure import rates
from rivals import read

import fenlei

BATCH = 32
RACE_TEXTS = 160


class PlainBert:
    def __init__(self, encoder: str, labels: list[str]) -> None:
        torch.manual_seed(0)
        self.labels = labels
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(encoder, do_lower_case=True)
        self.model = transformers.AutoModelForSequenceClassification.from_pretrained(
            encoder, num_labels=len(labels), dtype=torch.float32
        )

    def fit(self, texts: list[str], labels: list[str], epochs: int) -> None:
        inputs = self.tokenizer(
            texts, padding="max_length", max_length=32, truncation=True, return_tensors="pt"
        )
        targets = torch.tensor([self.labels.index(label) for label in labels])
        batches = [rows for _ in range(epochs) for rows in torch.randperm(len(texts)).split(BATCH)]
        optimizer = torch.optim.AdamW(self.model.parameters(), lr=5e-5)
        rate = transformers.get_linear_schedule_with_warmup(
            optimizer, len(batches) // 10, len(batches)
        )
        self.model.train()
        for rows in batches:
            batch = {name: values[rows] for name, values in inputs.items()}
            self.model(**batch, labels=targets[rows]).loss.backward()
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
            optimizer.step()
            rate.step()
            optimizer.zero_grad()

    @torch.inference_mode()
    def predict(self, texts: list[str]) -> list[str]:
        self.model.eval()
        best: list[int] = []
        for start in range(0, len(texts), BATCH):
            inputs = self.tokenizer(texts[start : start + BATCH], padding=True, return_tensors="pt")
            best += self.model(**inputs).logits.argmax(dim=1).tolist()
        return [self.labels[index] for index in best]


def main(action: str, encoder: str, folder: str, last: str) -> dict[str, float]:
    splits = read(folder)
    plain = PlainBert(encoder, sorted(set(splits.train.labels)))
    if action == "race":
        racers = [fenlei.load(last, threads=1).predict, plain.predict]
        found = rates(racers, splits.test.texts[:RACE_TEXTS])
        return dict(zip(("rate", "plain_rate"), found, strict=True))
    started = time.perf_counter()
    plain.fit(splits.train.texts, splits.train.labels, int(last))
    seconds = time.perf_counter() - started
    right = np.array(plain.predict(splits.test.texts)) == splits.test.labels
    return {"train_seconds": seconds, "accuracy": float(right.mean()), "epochs": int(last)}


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
