"""How long a minute of flight takes through `sitl`, with and without the autopilot's own log.

STILLAIR_PX4 and STILLAIR_ARDUCOPTER name the programs. Run it where there is only loopback.
A long flight less a short one leaves out the start, the take-off and the landing.
"""

import os

from harness import print_machine, print_table, run_stillair

SHORT, LONG = 10, 130  # s
LOGS = {"px4": "flight.ulg", "arducopter": "flight.bin"}


def main() -> None:
    """Print one row for each autopilot and choice of log."""
    print_machine()
    rows = []
    for name, log in LOGS.items():
        program = os.environ[f"STILLAIR_{name.upper()}"]
        command = f"sitl {name} --launch {program} --vehicle x500 --wind 8 --turbulence 0.2 --json"
        run_stillair(f"{command} --duration {SHORT}", 2)  # This fills the cache.
        for option in ("", f"--log {log}"):
            short, long = (
                run_stillair(f"{command} {option} --duration {duration}", 2)
                for duration in (SHORT, LONG)
            )
            minutes = (LONG - SHORT) / 60
            wall = (long.seconds - short.seconds) / minutes
            cpu = (long.cpu_seconds - short.cpu_seconds) / minutes
            kept = "yes" if option else "no"
            rows.append((name, kept, f"{wall:.1f}", f"{cpu:.1f}", f"{short.seconds:.1f}"))
    header = (
        "autopilot",
        "log",
        "s a minute",
        "CPU s a minute",
        f"s for all of a {SHORT} s flight",
    )
    print_table("Time through sitl", header, rows)


if __name__ == "__main__":
    main()
