"""When each cause strikes. The seasons are invented, and northern; no outage log stands behind them."""

from datetime import datetime

import numpy as np

from edgefault.simulate.household.draw import Draw

# The month and the hour at which a cause is commonest, and how strongly (a von Mises concentration).
_PEAKS = {
    "equipment": ((8, 0.3), (5, 0.3)),  # damp, and morning dew
    "foreign_object": ((5, 0.8), (7, 0.5)),  # nesting, and birds at dawn
    "lightning": ((7, 2.0), (17, 1.0)),  # afternoon storms
}


def random_time(draw: Draw, cause: str) -> datetime:
    month, hour = (
        round(peak + draw.generator.vonmises(0, strength) * period / (2 * np.pi)) % period
        for (peak, strength), period in zip(_PEAKS.get(cause, ((0, 0), (0, 0))), (12, 24), strict=True)
    )
    return datetime(2024, month or 12, draw.integer(1, 28), hour, draw.integer(0, 59), draw.integer(0, 59))
