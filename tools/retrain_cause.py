"""Train the shipped cause model, on simulated events alone, and score it on events of another seed."""

import json

import edgefault
from edgefault.paths import SHIPPED_MODELS

if __name__ == "__main__":
    model = edgefault.fit("cause")
    model.save(SHIPPED_MODELS / "cause.efm")
    print(json.dumps(model.evaluate(), indent=2))
