"""The networks over a pretrained encoder: two published systems, and their baselines."""

from fenlei.config import Settings
from fenlei.zoo import parts
from fenlei.zoo.recipe import Recipe
from fenlei.zoo.settings import Subwords, Training

BERT_CHINESE = "google-bert/bert-base-chinese"
BERT_ENGLISH = "google-bert/bert-base-uncased"
ERNIE = "nghuyong/ernie-3.0-base-zh"

_TRAINING = Training(
    min_epochs=2,
    max_epochs=8,
    token_budget=120_000,
    patience=2,
    batch_size=32,
    learning_rate=0.001,
    embedder_rate=7e-5,
    warmup=0.1,
    averaging=0,
)
_WANG = "Wang Haochang and Sun Mingze"
_JIA = "Jia Xiangshun, Chen Wei and Yin Zhong"
_FEW_LABELS = "the best accuracy from few labelled rows; slow"
_BASELINE = "a baseline of the papers"

_LINEAR = parts.LinearHead(dropout=0.1)
_PLAIN = {"pool": parts.FirstToken(), "head": _LINEAR}
_CNN = {"conv": parts.Convolution(widths=(2, 3, 4)), "pool": parts.MaxPool(), "head": _LINEAR}
_RCNN = {"rnn": parts.Recurrent(keep_input=True), **_CNN}
_BIGRU = parts.Recurrent(cell="gru")


def _recipe(name: str, summary: str, suits: str, paper: str, **sections: Settings) -> Recipe:
    encoder = parts.Pretrained(name=ERNIE if name.startswith("ernie") else "auto")
    reading: dict[str, Settings] = {"text": Subwords(), "encoder": encoder}
    return Recipe(name, summary, suits, paper, reading | sections | {"training": _TRAINING})


def _capsules(*widths: int) -> dict[str, Settings]:
    return {"capsules": parts.CapsuleBranches(widths=widths), "head": parts.CapsuleHead()}


RECIPES = (
    _recipe("bert", "BERT and one linear layer", _FEW_LABELS, "Devlin et al. 2019", **_PLAIN),
    _recipe(
        "cloze",
        "BERT, asked to fill a blank with the label's word",
        "the best accuracy from a few dozen rows for each label, or fewer; slow",
        "Schick and Schütze 2021",
        blank=parts.Blank(),
        head=parts.LinearHead(dropout=0, label_smoothing=0.05),
    ).configure({"batch_size": 8, "embedder_rate": 2e-5, "learning_rate": 2e-5, "patience": 4}),
    _recipe(
        "bc-capsnet",
        "BERT, a BiGRU under convolutional attention, and capsules",
        _FEW_LABELS,
        _JIA,
        text=Subwords(max_length=48),
        capsules=parts.FusedCapsules(rounds=5),
        head=parts.CapsuleHead(),
    ),
    _recipe("bert-rcnn", "BERT, a BiLSTM and convolutions", _BASELINE, _WANG, **_RCNN),
    _recipe("bert-textcnn", "BERT and convolutions", _BASELINE, _JIA, **_CNN),
    _recipe(
        "bert-bigru-att",
        "BERT, a BiGRU and attention pooling",
        _BASELINE,
        _JIA,
        rnn=_BIGRU,
        pool=parts.AttentionPool(),
        head=_LINEAR,
    ),
    _recipe("bert-capsule-a", "BERT and capsule-a", _BASELINE, _JIA, **_capsules(3)),
    _recipe("bert-capsule-b", "BERT and capsule-b", _BASELINE, _JIA, **_capsules(3, 4, 5)),
    _recipe("ernie-rcnn", "ERNIE, a BiLSTM and convolutions", _FEW_LABELS, _WANG, **_RCNN),
    _recipe("ernie", "ERNIE and one linear layer", _FEW_LABELS, "Sun et al. 2019", **_PLAIN),
    _recipe("ernie-cnn", "ERNIE and convolutions", _BASELINE, _WANG, **_CNN),
    _recipe(
        "ernie-bigru",
        "ERNIE and a BiGRU's final states",
        _BASELINE,
        _WANG,
        rnn=_BIGRU,
        pool=parts.FinalStates(),
        head=_LINEAR,
    ),
)
