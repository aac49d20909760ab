"""The arc pipeline in NumPy: twin of `core/arc/`."""
