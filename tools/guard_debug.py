#!/usr/bin/env python3
"""The guard debugger: `guard_debug.py [options] script.py [arguments]` is `sot explain`."""

import sys

from sot.debug.cli import main

if __name__ == "__main__":
    sys.exit(main(["explain", *sys.argv[1:]]))
