"""The default figure: an overview, and one panel for each block type."""
