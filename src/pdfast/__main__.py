"""`python -m pdfast` is the `pdfast` command."""

import sys

from pdfast.cli import main

if __name__ == "__main__":
    sys.exit(main())
