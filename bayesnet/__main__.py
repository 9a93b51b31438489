"""Makes ``python -m bayesnet`` the same as ``bayesnet``."""

import sys

from bayesnet.cli.main import program

if __name__ == "__main__":
    sys.exit(program())
