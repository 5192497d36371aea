"""Graph to hierarchy to diagram: what a figure shows, with its text and colours but no coordinates."""
