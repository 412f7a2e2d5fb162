"""Jobs for `in_subprocess`, in a module that its process can import quickly."""

import os
import time


def process_id(*_):
    return os.getpid()


def crash(*_):
    os._exit(1)


def dawdle(*_):
    time.sleep(60)
