from fenlei.audit.checkup import Checkup as Checkup
from fenlei.audit.drift import Drift as Drift
from fenlei.data.catalog import get_dataset as get_dataset
from fenlei.errors import FenleiError as FenleiError
from fenlei.errors import FenleiWarning as FenleiWarning
from fenlei.evaluation.comparison import Comparison as Comparison
from fenlei.evaluation.findings import Findings as Findings
from fenlei.evaluation.metrics import Scores as Scores
from fenlei.inference.explain import Explanation as Explanation
from fenlei.inference.model import Model as Model
from fenlei.inference.model import load as load
from fenlei.prediction.cluster.batch_predictor import BatchPredictor as BatchPredictor
from fenlei.progress import Progress as Progress
from fenlei.task import Answer as Answer
from fenlei.workflows.check import check as check
from fenlei.workflows.compare import compare as compare
from fenlei.workflows.distill import distill as distill
from fenlei.workflows.drift import drift as drift
from fenlei.workflows.estimator import TextClassifier as TextClassifier
from fenlei.workflows.evaluate import evaluate as evaluate
from fenlei.workflows.predict import embed_file as embed_file
from fenlei.workflows.predict import predict_file as predict_file
from fenlei.workflows.predict import predict_on_ray as predict_on_ray
from fenlei.workflows.reproduce import reproduce as reproduce
from fenlei.workflows.train import train as train

__version__: str
