"""Simulated devices. Each speaks its real wire protocol, so the production drivers read it."""
