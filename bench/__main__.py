"""`uv run python -m bench [compare | scale] [--peers]`"""

import argparse

from bench import compare, scale

parser = argparse.ArgumentParser(prog="python -m bench", description="Measure Sidekick against stand-in servers.")
parser.add_argument("part", nargs="?", choices=["compare", "scale"], help="default: both")
parser.add_argument("--peers", action="store_true", help="also deepagents and browser-use, each in its own environment")
given = parser.parse_args()
if given.part != "scale":
    compare.main(given.peers)
if given.part != "compare":
    scale.main()
