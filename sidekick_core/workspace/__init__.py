"""The sandbox and its versions."""
