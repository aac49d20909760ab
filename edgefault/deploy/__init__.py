"""From a model to C, to firmware, to proof that both compute the same."""
