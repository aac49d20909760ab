"""Electromagnetic transients on a three-phase distribution feeder, as its meters record them."""
