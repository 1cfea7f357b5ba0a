"""Fitting a model's calibration, and its thresholds, to dev rows."""

from fenlei.arrays import Floats, Targets, sigmoid
from fenlei.bundle.manifest import Calibration
from fenlei.evaluation.calibration import fit_temperature
from fenlei.evaluation.multilabel import choose_thresholds, fit_sigmoid


def fit_calibration(logits: Floats, targets: Targets) -> Calibration:
    if targets.ndim == 1:
        return Calibration(temperature=fit_temperature(logits, targets))
    temperature, shift = fit_sigmoid(logits, targets)
    thresholds = choose_thresholds(sigmoid(logits.astype(float) / temperature + shift), targets)
    return Calibration(temperature=temperature, shift=shift, thresholds=thresholds)
