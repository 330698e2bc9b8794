"""`python -m sporeling` is the `sporeling` command."""

import sys

from sporeling._cli import main

if __name__ == "__main__":
    sys.exit(main())
