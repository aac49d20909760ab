"""The paper's Tables 2 and 3 on simulated causes: a short training for each row, on the same events."""

import argparse
from dataclasses import replace

from edgefault.api.fit import train_model
from edgefault.data.examples import Splits
from edgefault.tasks.cause.task import CauseTask
from edgefault.tasks.task import Data
from edgefault.train.quiet import load_tensorflow

LEFT_OUT = (
    (),
    ("resblock", "cbam", "batch_norm"),
    ("cbam", "batch_norm"),
    ("cbam",),
    ("batch_norm",),
    ("power", "month", "hour"),
    ("month", "hour"),
    ("hour",),
    ("month",),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--effort", type=float, default=0.1)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    _, splits = CauseTask().examples(Data(simulated=True), options.seed, options.effort)
    test = CauseTask().test_examples(options.seed + 1, 1.0)
    load_tensorflow()
    print("| Left out | Accuracy | Macro F1 |\n|---|---|---|")
    for names in LEFT_OUT:
        task = replace(CauseTask(), **dict.fromkeys(names, False))
        parts = (splits.train, splits.validation, test)
        masked = Splits(*(replace(part, inputs=[part.inputs[0] * task.front.used]) for part in parts))
        recipe = task.recipe(masked.train, options.effort)
        scores = train_model(task, masked, recipe, {"seed": options.seed}).scores
        title = ", ".join(f"`{name}`" for name in names) or "nothing"
        print(f"| {title} | {scores['accuracy']:.1%} | {scores['macro_f1']:.1%} |", flush=True)


if __name__ == "__main__":
    main()
