"""Installs and starts the servers of `servers.py`."""
