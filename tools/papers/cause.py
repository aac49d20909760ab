"""ResBlock-CBAM-CNN's ablations on simulated causes: a training for each row, on the same events."""

from dataclasses import replace
from functools import cache, partial

from edgefault.api.fit import train_model
from edgefault.data.examples import Splits
from edgefault.tasks.cause.task import CauseTask
from edgefault.tasks.task import Data
from edgefault.train.quiet import load_tensorflow
from papers import beside, head, row

# By the settings that are left out: the paper's accuracy and F1.
_WHOLE = {(): (94.57, 92.82)}
_PARTS = {
    ("resblock", "cbam", "batch_norm"): (86.32, 84.29),
    ("cbam", "batch_norm"): (88.45, 86.18),
    ("cbam",): (90.56, 89.03),
    ("batch_norm",): (91.12, 89.70),
}
_CHANNELS = {
    ("power", "month", "hour"): (74.62, 71.28),
    ("month", "hour"): (82.17, 80.45),
    ("hour",): (86.28, 85.12),
    ("month",): (91.42, 89.67),
}


@cache
def _splits(effort: float) -> Splits:
    _, splits = CauseTask().examples(Data(simulated=True), 0, effort)
    return replace(splits, test=CauseTask().test_examples(1, 1.0))


@cache
def _scores(left_out: tuple[str, ...], effort: float) -> dict:
    load_tensorflow()
    task, splits = replace(CauseTask(), **dict.fromkeys(left_out, False)), _splits(effort)
    parts = (splits.train, splits.validation, splits.test)
    masked = Splits(*(replace(part, inputs=[part.inputs[0] * task.front.used]) for part in parts))
    return train_model(task, masked, task.recipe(masked.train, effort), {"seed": 0}).scores


def _ablation(rows: dict[tuple[str, ...], tuple[float, float]], effort: float) -> None:
    head("Left out", "Accuracy", "Macro F1")
    for left_out, (accuracy, f1) in (rows | _WHOLE).items():
        scores = _scores(left_out, effort)
        title = ", ".join(f"`{name}`" for name in left_out) or "nothing"
        row(title, beside(scores["accuracy"], accuracy), beside(scores["macro_f1"], f1))


TABLES = {"2": partial(_ablation, _PARTS), "3": partial(_ablation, _CHANNELS)}
