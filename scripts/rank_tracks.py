"""Rank track files: the same as `darkwake rank`."""

import sys

from darkwake.cli.main import main

if __name__ == "__main__":
    main(["rank", *sys.argv[1:]])
