"""Decides whether a task is done: a judge reads the evidence, and code checks both the judge and the worker."""
