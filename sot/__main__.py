"""`python -m sot` is the `sot` command."""

import sys

from .debug.cli import main

if __name__ == "__main__":
    sys.exit(main())
