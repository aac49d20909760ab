"""Feeder events of known cause: a lumped three-phase circuit, what strikes it, and what records it."""
