"""NumPy twins of everything that runs on the device."""
