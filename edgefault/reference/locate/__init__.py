"""The locate pipeline in NumPy. Twin of `core/locate/`."""
