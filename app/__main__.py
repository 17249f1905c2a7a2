"""`python -m app`, which is what the desktop launcher runs."""

import sys

from app.cli import main

sys.exit(main())
