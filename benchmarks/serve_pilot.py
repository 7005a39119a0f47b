"""Step a stillair controller for a process in another environment, one line of JSON at a time."""

import json
import sys

import stillair
from stillair.model.vehicle_file import parse_vehicle


def main() -> None:
    """Read a controller's description and answer with its lookahead; then answer each step."""
    order = json.loads(sys.stdin.readline())
    vehicle = parse_vehicle(order["vehicle"], "the referee's vehicle")
    pilot = stillair.load_controller(order["controller"], vehicle=vehicle, rate=order["rate"])
    print(json.dumps(list(pilot.lookahead)), flush=True)
    for line in sys.stdin:
        print(json.dumps(pilot.step(*json.loads(line)).tolist()), flush=True)


if __name__ == "__main__":
    main()
