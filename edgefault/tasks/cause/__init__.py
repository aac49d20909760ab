"""What caused a feeder fault, from its record and its time."""
