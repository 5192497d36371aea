"""LBANN experiments: read the files, then set the model up as LBANN does."""
