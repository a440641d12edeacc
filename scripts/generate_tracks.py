"""Write a labelled synthetic fleet: the same as `darkwake generate`."""

import sys

from darkwake.cli.main import main

if __name__ == "__main__":
    main(["generate", *sys.argv[1:]])
