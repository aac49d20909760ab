"""Series and parallel arc detection for breakers."""
