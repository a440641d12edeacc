"""Take the helm: the same as `darkwake play`."""

import sys

from darkwake.cli.main import main

if __name__ == "__main__":
    main(["play", *sys.argv[1:]])
