"""What is asked of a model: one label for each text, or several.

Code outside this package uses a `Task` and does not ask which kind it is. A new kind is a subclass,
and a case in each function here.
"""

from collections.abc import Sequence

from fenlei.task.base import Answer, Calibration, Label, Outcomes, Task, names_of
from fenlei.task.choice import Choice
from fenlei.task.multi import MultiLabel
from fenlei.task.single import SingleLabel

__all__ = ["Answer", "Calibration", "Choice", "Label", "Outcomes", "Task", "names_of"]


def task_of_rows(rows: Sequence[Label]) -> Task:
    """The task that rows with these labels pose, before any calibration."""
    distinct = set(rows)
    kind = MultiLabel if any(isinstance(label, tuple) for label in distinct) else SingleLabel
    return kind.over(sorted({name for label in distinct for name in names_of(label)}))


def saved_task(labels: list[str], calibration: Calibration) -> Task:
    return (SingleLabel if calibration.thresholds is None else MultiLabel)(labels, calibration)
