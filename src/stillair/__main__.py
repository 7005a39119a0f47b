"""Runs the command line as `python -m stillair`."""

from stillair.cli import main

main()
