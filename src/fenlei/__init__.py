"""fenlei: a fast, accurate text classifier, Chinese first."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fenlei.data.catalog import get_dataset as get_dataset
    from fenlei.errors import FenleiError as FenleiError
    from fenlei.errors import FenleiWarning as FenleiWarning
    from fenlei.evaluation.comparison import Comparison as Comparison
    from fenlei.evaluation.findings import Findings as Findings
    from fenlei.evaluation.metrics import Scores as Scores
    from fenlei.inference.answers import Answer as Answer
    from fenlei.inference.explain import Explanation as Explanation
    from fenlei.inference.model import Model as Model
    from fenlei.inference.model import load as load
    from fenlei.prediction.cluster.batch_predictor import BatchPredictor as BatchPredictor
    from fenlei.prediction.cluster.driver import predict_on_ray as predict_on_ray
    from fenlei.progress import Progress as Progress
    from fenlei.workflows.check import Checkup as Checkup
    from fenlei.workflows.check import check as check
    from fenlei.workflows.compare import compare as compare
    from fenlei.workflows.distill import distill as distill
    from fenlei.workflows.estimator import TextClassifier as TextClassifier
    from fenlei.workflows.evaluate import evaluate as evaluate
    from fenlei.workflows.predict import embed_file as embed_file
    from fenlei.workflows.predict import predict_file as predict_file
    from fenlei.workflows.reproduce import reproduce as reproduce
    from fenlei.workflows.train import train as train

# Each name is imported at first use, so that prediction never waits for scikit-learn.
_HOMES = {
    "Answer": "inference.answers",
    "BatchPredictor": "prediction.cluster.batch_predictor",
    "Checkup": "workflows.check",
    "check": "workflows.check",
    "Comparison": "evaluation.comparison",
    "Explanation": "inference.explain",
    "FenleiError": "errors",
    "FenleiWarning": "errors",
    "Findings": "evaluation.findings",
    "Model": "inference.model",
    "Progress": "progress",
    "Scores": "evaluation.metrics",
    "TextClassifier": "workflows.estimator",
    "compare": "workflows.compare",
    "distill": "workflows.distill",
    "embed_file": "workflows.predict",
    "evaluate": "workflows.evaluate",
    "get_dataset": "data.catalog",
    "load": "inference.model",
    "predict_file": "workflows.predict",
    "predict_on_ray": "prediction.cluster.driver",
    "reproduce": "workflows.reproduce",
    "train": "workflows.train",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("fenlei")
    if name == "__all__":
        return list(_HOMES)
    if name not in _HOMES:
        raise AttributeError(f"module 'fenlei' has no attribute {name!r}")
    return getattr(import_module(f"fenlei.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
