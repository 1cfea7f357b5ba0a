"""Data for the tests: the sample's rows, and ways to write rows to files."""

import csv
import io

from fenlei.data.reader import SAMPLE_FILE

ROWS = [tuple(line.split("\t")) for line in SAMPLE_FILE.read_text("utf-8").splitlines()[1:]]
TRAIN = ([text for text, _ in ROWS[:480]], [label for _, label in ROWS[:480]])
TEST = ([text for text, _ in ROWS[480:]], [label for _, label in ROWS[480:]])


def tsv(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def as_csv(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def accuracy(predicted, labels):
    return sum(a == b for a, b in zip(predicted, labels, strict=True)) / len(labels)
