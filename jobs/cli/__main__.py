"""`python -m corpusvec.jobs.cli`, for where the script is not on PATH."""

import sys

from corpusvec.jobs.cli import main

sys.exit(main())
