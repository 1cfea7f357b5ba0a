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
    "{}: it has no scores, so each answer counts as certain, {}": (
        "{} 没有得分，所以每个答案都按完全确定计算，与得分和校准有关的数字没有意义。"
    ),
    "{}: {}, so each answer counts as certain, {}": (
        "{} 的得分无法使用（{}），所以每个答案都按完全确定计算，与得分和校准有关的数字没有意义。"
    ),
    "{} is both the predictions and the data, {}": (
        "{} 既是预测文件又是数据，答案可能在和自己比较。请指定真实标签所在的列。"
    ),
    "{}: the predictions are taken from {}, and not from {}. To choose, {}": (
        "{}：预测取自 {} 列，而不是 {}。要指定，请把那一列命名为 predicted_label。"
    ),
    "{} also gives {}, which the data lacks, {}": (
        "{} 还会给出数据中没有的 {}，这些答案算作答错。如果只是叫法不同，请用 rename 指明。"
    ),
    "{} gave {} answers that are none of the labels: {}. They count as wrong. {}": (
        "{} 有 {} 个答案不属于任何标签：{}。它们算作答错。如果只是叫法不同，请用 rename 指明。"
    ),
    "The data's labels are taken as {}'s numbers: {}.": "数据的标签被当作 {} 的编号：{}。",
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
