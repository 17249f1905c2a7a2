"""Training models. PyTorch loads only in the modules that train or predict."""
