"""Fault type and section on a feeder."""
