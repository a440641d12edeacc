"""Train all that ranking needs for a chart: the same as `darkwake train`."""

import sys

from darkwake.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
