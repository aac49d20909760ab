"""Ways to reach built firmware: on the host, in an emulator, or over a wire."""
