"""Training, channel pruning and quantisation-aware training, for any task."""
