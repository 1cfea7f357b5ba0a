"""The four papers' experiments. Figures are the papers' own, in points."""

from dataclasses import replace

from fenlei.errors import SettingsError
from fenlei.zoo.study import Arm, Claim, Experiment, Scale, Source, Study, Sweep

_TITLES = Source(
    ("thucnews-titles-2k", "thucnews-titles", "thucnews-titles-data"),
    "THUCNews headlines: `fenlei datasets get thucnews-titles`",
    (2000, 500, 2000),
)
_ARTICLES = Source(
    ("thucnews-long",), "THUCNews articles, from Tsinghua NLP lab's THUCTC", (6000, 1000, 2000)
)
_SOGOU = Source(("sogou-long",), "SogouC or SogouCS articles, from Sogou Labs", (4500, 900, 1800))
_TOUTIAO = Source(
    ("toutiao",),
    "ten classes of aceimnorstuvwxz/toutiao-text-classfication-dataset, on GitHub",
    (16000, 2000, 2000),
)
_AG_NEWS = Source(
    ("agnews",), "AG News, from Zhang, Zhao and LeCun's benchmarks", (2000, 500, 2000)
)

_NGRAM = Arm("ngram", "ngram", 0.1)  # in no paper; it shows what the networks have to beat

_BLOCKS = {"0": "ccnn", "1": "ccnn-se", "2": "ccnn-2se", "3": "ccnn-3se"}


def _ccnn_on(source: Source, data: str, points: tuple[float, ...], third: Claim) -> Experiment:
    names = (*_BLOCKS.values(), "ccnn-se-matt", "ccnn-2se-matt")
    claims = (
        Claim("recall", "ccnn-2se", "ccnn", points[0]),
        Claim("recall", "ccnn-se", "ccnn"),
        Claim("recall", "ccnn-2se", "ccnn-se"),
        Claim("recall", "ccnn-2se", "ccnn-3se"),
        third,
        Claim("f1", "ccnn-se-matt", "ccnn-se", points[1]),
        Claim("f1", "ccnn-2se-matt", "ccnn-2se", points[2]),
        Claim("precision", "ccnn-2se-matt", "ccnn", points[3]),
    )
    arms = (_NGRAM, *(Arm(name, name, 3) for name in names))
    return Experiment(source, data, arms, claims, Sweep("SE blocks", "recall", _BLOCKS))


_CCNN = Study(
    "ccnn",
    "Tao, Liu, Ma, Li, Shi and Wei",
    ("ccnn-2se-matt", "ccnn"),
    (
        _ccnn_on(
            _ARTICLES,
            "50,000 THUCNews articles",
            (2.21, 0.76, 0.02, 2.29),
            Claim("recall", "ccnn", "ccnn-3se"),
        ),
        _ccnn_on(
            _SOGOU,
            "SogouCS, 12 classes",
            (4.64, 0.28, 0.25, 4.75),
            Claim("recall", "ccnn-3se", "ccnn"),
        ),
    ),
    {
        "reduced": Scale(3, "The variants share all settings."),
        "full": Scale(5, "The variants share all settings.", {"epochs": 20}),
    },
)

_SAME_WORDS = {
    "tokens": "word",
    "max_length": 100,
    "embedding.dim": 300,
    "token_dropout": 0.45,
    "channel_dropout": 0.2,
    "embedder_rate": 0.005,
    "max_epochs": 8,
}
_RATES = ({"learning_rate": 0.001}, {"learning_rate": 0.003})
_SAME_WORDS_NOTE = (
    "All networks read the same words and choose between two learning rates on dev. The paper's "
    "word vectors are not public; unless others are given, ours are learnt with each network."
)

_GRU_CAPSULE = Study(
    "gru-capsule",
    "Zhang Lingkang",
    ("gru-att-capsule", "textcnn", "capsule-b"),
    (
        Experiment(
            _TOUTIAO,
            "16,000 Toutiao headlines, in ten classes that it does not name",
            (
                _NGRAM,
                *(
                    Arm(name, name, minutes, _SAME_WORDS, tries=_RATES)
                    for name, minutes in (
                        ("gru-att-capsule", 1.7),
                        ("textcnn", 1.2),
                        ("capsule-b", 3.3),
                        ("gru-capsule", 1.7),
                        ("gru-att", 0.9),
                    )
                ),
            ),
            (
                Claim("accuracy", "gru-att-capsule", "textcnn", 2.81),
                Claim("accuracy", "gru-att-capsule", "capsule-b", 3.24),
                Claim("accuracy", "gru-att-capsule", "gru-capsule", is_ours=True),
                Claim("accuracy", "gru-att-capsule", "gru-att", is_ours=True),
            ),
        ),
    ),
    {
        "reduced": Scale(3, f"{_SAME_WORDS_NOTE} Up to 8 epochs, not 40."),
        "full": Scale(5, _SAME_WORDS_NOTE, {"epochs": 40, "decay": 0.99, "warmup": 0}),
    },
)

_LENGTHS = ({"max_epochs": 8}, {"max_epochs": 20})
_ENCODER_SCALES = {
    "reduced": Scale(
        1,
        "Networks over an encoder share one schedule, keep its lowest third frozen and predict in "
        "int8.",
        {"int8": True},
    ),
    "full": Scale(
        3,
        "Networks over an encoder share one schedule, and fine-tune all of it.",
        {"int8": False, "frozen_layers": 0, "min_epochs": 3},
    ),
}
_FROM_SCRATCH = {"textrnn": 4.23, "transformer": 4.11, "textcnn": 3.74, "textrcnn": 3.39}
_OVER_ERNIE = {"ernie-cnn": 1.02, "ernie": 0.65, "ernie-bigru": 0.64}
_OVER_BERT = {"bert": 1.09, "bert-rcnn": 0.78}

_ERNIE_RCNN = Study(
    "ernie-rcnn",
    "Wang Haochang and Sun Mingze",
    ("ernie-rcnn", "ernie", "textcnn"),
    (
        Experiment(
            _TITLES,
            "180,000 THUCNews headlines, three of whose ten classes differ",
            (
                _NGRAM,
                *(Arm(name, name, 4.5) for name in ("ernie-rcnn", *_OVER_ERNIE, *_OVER_BERT)),
                *(Arm(name, name, 0.3, tries=_LENGTHS) for name in _FROM_SCRATCH),
            ),
            (
                *(
                    Claim("precision", "ernie-rcnn", name, by, is_about_encoders=name in _OVER_BERT)
                    for name, by in (_FROM_SCRATCH | _OVER_ERNIE | _OVER_BERT).items()
                ),
                Claim("recall", "ernie-rcnn", "ernie-cnn", 1.00),
                Claim("recall", "ernie-rcnn", "ernie-bigru", 0.83),
                Claim("time", "ernie-rcnn", "ernie"),
                *(Claim("time", "ernie-rcnn", name, is_about_encoders=True) for name in _OVER_BERT),
            ),
        ),
    ),
    _ENCODER_SCALES,
)

_SHORT = {"max_length": 48}
_FROZEN = {"frozen_layers": "all", "epochs": 10, "patience": 3, "learning_rate": 0.002}
_WIDTHS = ("2,3,4,5", "1,3,4,5", "1,2,3,4,5")
_ROUNDS = {"1": "1 round", "3": "3 rounds", "5": "as published", "7": "7 rounds"}
_BY_ROUNDS = Sweep("routing rounds", "f1", _ROUNDS)


def _ablation(name: str, **settings: object) -> Arm:
    return Arm(name, "bc-capsnet", 2.5, settings, reduced=_FROZEN)


_ROUND_ARMS = [_ablation(name, rounds=int(rounds)) for rounds, name in _ROUNDS.items()]
_ROUND_CLAIMS = [Claim("f1", _ROUNDS["5"], name) for n, name in _ROUNDS.items() if n != "5"]
_MAIN = ("bc-capsnet", "bert", "bert-capsule-b")
_OTHER_HEADS = ("bert-textcnn", "bert-bigru-att", "bert-capsule-a")


def _main_claims(plain: float, capsules: float, ours: float) -> list[Claim]:
    return [
        Claim("f1", "bc-capsnet", "bert", round(ours - plain, 2)),
        Claim("f1", "bc-capsnet", "bert-capsule-b", round(ours - capsules, 2)),
        Claim("f1", "bert-capsule-b", "bert", round(capsules - plain, 2)),
    ]


_BC_CAPSNET = Study(
    "bc-capsnet",
    "Jia Xiangshun, Chen Wei and Yin Zhong",
    _MAIN,
    (
        Experiment(
            _TITLES,
            "THUCNews headlines",
            (
                _NGRAM,
                *(Arm(name, name, 5, _SHORT) for name in (*_MAIN, *_OTHER_HEADS)),
                *_ROUND_ARMS,
                *(_ablation(f"widths {widths}", widths=widths) for widths in _WIDTHS),
                _ablation("full transforms", transforms="full"),
            ),
            (
                *_main_claims(93.96, 95.21, 95.46),
                *(Claim("f1", "bc-capsnet", name) for name in _OTHER_HEADS),
                Claim("f1", "bert-capsule-b", "bert-capsule-a"),
                *(Claim("f1", "as published", f"widths {widths}") for widths in _WIDTHS),
                Claim("f1", "as published", "full transforms"),
                *_ROUND_CLAIMS,
            ),
            _BY_ROUNDS,
        ),
        Experiment(
            _AG_NEWS,
            "19,600 rows of AG News",
            (
                _NGRAM,
                *(Arm(name, name, 7, _SHORT) for name in _MAIN),
                *(replace(arm, is_full_only=True) for arm in _ROUND_ARMS),
            ),
            (*_main_claims(89.90, 91.74, 92.20), *_ROUND_CLAIMS),
            _BY_ROUNDS,
        ),
    ),
    _ENCODER_SCALES
    | {
        "reduced": replace(
            _ENCODER_SCALES["reduced"],
            note=f"{_ENCODER_SCALES['reduced'].note} The ablations, from `as published` on, are "
            "`bc-capsnet` over a wholly frozen encoder.",
        )
    },
)

STUDIES = {study.name: study for study in (_CCNN, _GRU_CAPSULE, _ERNIE_RCNN, _BC_CAPSNET)}


def get_study(name: str) -> Study:
    if name.lower() not in STUDIES:
        raise SettingsError(f"There is no study named {name!r}. The studies: {', '.join(STUDIES)}.")
    return STUDIES[name.lower()]
