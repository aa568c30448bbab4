"""Run the catalogue, as ``python derivations/variants [NAME ...]`` from any folder."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))  # the folder that holds this package

from variants._command import main

sys.exit(main(sys.argv[1:]))
