"""The warnings of a run, as a page gives them: with options in plain words, and in Chinese too.

They reach a page as the English that was warned. One that is not listed here stays English.
"""

import re

from fenlei.errors import respell
from fenlei.task.phrases import Phrase, paired

_CHINESE = {
    "{}: the model was not trained on {}, so rows with those labels count as wrong.": (
        "{}：模型没有学过 {}，带这些标签的行都算答错。"
    ),
    "{} is the data that trained this model, so these scores are too high.": (
        "{} 就是训练这个模型的数据，所以这些分数偏高。"
    ),
    "Texts have several labels, so accuracy is the share whose whole set is right.": (
        "文本可以有多个标签，所以准确率指整组标签全对的比例。"
    ),
    "Only the test rows have {}; trained models get those rows wrong.": (
        "只有测试数据含有 {}，训练出的模型都会答错这些行。"
    ),
    "{} has a different label set from the data, in {}. Rows with a label that it lacks {}": (
        "{} 的标签与数据不一致：{}。带有它所缺标签的行都算答错。"
    ),
    "{} was trained on these test rows, so its scores are too high. {}": (
        "{} 是用这些测试数据训练的，所以分数偏高。请换用模型没见过的数据。"
    ),
    "Both models get a row wrong if it has {}.": "带有 {} 的行，两个模型都会答错。",
    "The gate cannot see a loss on labels that no test row has: {}.": (
        "测试数据中没有这些标签，发布检查看不出它们是否变差：{}。"
    ),
    "{} has lost {}.": "{} 少了标签 {}。",
    "{} has gained {}.": "{} 多了标签 {}。",
}


def note(message: str) -> Phrase:
    return paired(_plain(message), getattr(message, "chinese", None) or _translated(message))


def _plain(message: str) -> str:
    """A page does not know which front end its reader uses."""
    return respell(message, lambda name, value: f"{name.replace('_', ' ')} {value or ''}".strip())


def _translated(message: str) -> str:
    for english, chinese in _CHINESE.items():
        if found := re.fullmatch("(.+?)".join(map(re.escape, english.split("{}"))), message):
            parts = (re.sub(r" and (\d+) more$", r" 及另外 \1 个", one) for one in found.groups())
            return chinese.format(*parts)
    return _plain(message)
