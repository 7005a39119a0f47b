"""`python -m peer_scripts SCRIPT JSON` prints the result of that script's `measure` as JSON."""

import json
import os
import sys
from importlib import import_module

script, arguments = sys.argv[1:]
# Peers print on import and from C, so the descriptor itself has to move, and before the import.
with os.fdopen(os.dup(1), "w") as output:
    os.dup2(2, 1)
    json.dump(import_module(f"peer_scripts.{script}").measure(**json.loads(arguments)), output)
