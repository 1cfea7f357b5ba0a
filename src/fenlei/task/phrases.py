"""Words for people, in English and Chinese. A terminal shows the English; a page, either."""

from collections.abc import Iterable


class Phrase(str):
    """An English string that also knows its Chinese."""

    chinese: str


def say(english: str, chinese: str, *values: object) -> Phrase:
    """Both are filled as `str.format` fills them; a value that is a phrase gives each its own."""
    phrase = Phrase(english.format(*values))
    phrase.chinese = chinese.format(*(getattr(value, "chinese", value) for value in values))
    return phrase


def chinese_of(words: str) -> str:
    return words.chinese if isinstance(words, Phrase) else words


def paired(english: str, chinese: str) -> Phrase:
    """Of strings that are already whole, and so may hold a user's braces."""
    return say("{0}", "{1}", english, chinese)


def joined(parts: Iterable[str], english: str = " ", chinese: str = "") -> Phrase:
    """With these between them."""
    parts = list(parts)
    return paired(english.join(parts), chinese.join(map(chinese_of, parts)))


# The terms that several tables share, by their English.
TERMS = {
    english: paired(english, chinese)
    for english, chinese in {
        "accuracy": "准确率",
        "whole set right": "整组全对率",
        "precision": "精确率",
        "recall": "召回率",
        "macro-F1": "宏平均 F1",
        "micro-F1": "微平均 F1",
        "score": "得分",
        "label": "标签",
        "rows": "行数",
        "right": "答对",
        "missed": "漏标",
        "wrongly given": "误标",
        "model": "模型",
        "better": "更好",
        "worse": "更差",
        "within noise": "在误差范围内",
    }.items()
}
