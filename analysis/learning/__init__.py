"""Training models and agents. PyTorch loads only in the modules that train or predict."""
