"""Draw whole model zoos, and measure the figures: `make zoo`."""
