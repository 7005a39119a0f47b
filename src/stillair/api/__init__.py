"""One function for each command. They turn names into objects, and train on first use."""

from stillair.api.controllers import load_controller, train
from stillair.api.exporting import export
from stillair.api.flying import compare, fly
from stillair.api.limiting import limits
from stillair.api.logs import identify, observe
from stillair.api.reproducing import reproduce
from stillair.api.showing import show
from stillair.api.tuning import tune
from stillair.model.vehicle_file import load_vehicle

__all__ = [
    "compare",
    "export",
    "fly",
    "identify",
    "limits",
    "load_controller",
    "load_vehicle",
    "observe",
    "reproduce",
    "show",
    "train",
    "tune",
]
