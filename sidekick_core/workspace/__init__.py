"""The files that the worker can reach, and the history that undoes its changes."""
