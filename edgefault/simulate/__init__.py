"""Physical simulators: the source of the shipped models' training data."""
