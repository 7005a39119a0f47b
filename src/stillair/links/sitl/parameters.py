"""Reading and setting an autopilot's parameters over MAVLink."""

import math
import struct
from collections.abc import Callable, Collection

from stillair.links.sitl.autopilot import Parameters
from stillair.links.sitl.session import Session
from stillair.links.station import Message, mavlink

ROUNDS = 2
SAVE_TIME = 3.0  # s of flight; PX4 saves at most every 2 s
PER_TURN = 4  # messages; ArduCopter drops what its short queue cannot hold
ANSWER_TIME = 1.0  # s of flight. A name that the autopilot lacks gets no answer.


def _is_packed(session: Session, message: Message) -> bool:
    return session.autopilot.packs_integers and message.param_type < mavlink.MAV_PARAM_TYPE_REAL32


def _value(session: Session, message: Message) -> float:
    if _is_packed(session, message):
        return struct.unpack("<i", struct.pack("<f", message.param_value))[0]
    return message.param_value


def _ask(
    session: Session,
    names: Collection[str],
    question: Callable[[str], Message],
    settles: Callable[[Message], bool] = lambda _: True,
) -> dict[str, Message]:
    answers: dict[str, Message] = {}

    def take(message: Message) -> None:
        if message.param_id in names and settles(message):
            answers[message.param_id] = message

    session.station.listeners["PARAM_VALUE"] = take
    for _ in range(ROUNDS):
        for count, name in enumerate([name for name in names if name not in answers], 1):
            session.station.send(question(name))
            if count % PER_TURN == 0:
                session.turn()
        session.within(ANSWER_TIME, lambda: len(answers) == len(names))
    return answers


def _present(session: Session, names: Collection[str]) -> dict[str, Message]:
    target = session.station.target
    return _ask(
        session,
        names,
        lambda name: mavlink.MAVLink_param_request_read_message(*target, name.encode(), -1),
    )


def set_parameters(session: Session, wanted: Parameters) -> dict[str, float]:
    """Set those that the autopilot has, and return the values that these had."""
    present = _present(session, wanted)
    before = {name: _value(session, message) for name, message in present.items()}
    session.first_values = before | session.first_values

    def is_right(message: Message) -> bool:
        return math.isclose(_value(session, message), wanted[message.param_id], rel_tol=1e-6)

    def setting(name: str) -> Message:
        value = wanted[name]
        if _is_packed(session, present[name]):
            (value,) = struct.unpack("<f", struct.pack("<I", round(value) % 2**32))
        fields = (name.encode(), value, present[name].param_type)
        return mavlink.MAVLink_param_set_message(*session.station.target, *fields)

    wrong = [name for name, message in present.items() if not is_right(message)]
    if refused := sorted(wrong - _ask(session, wrong, setting, is_right).keys()):
        name = refused[0]
        raise session.failure(f"{session.title} did not take {wanted[name]:g} for {name}")
    return before


def restore_parameters(session: Session) -> None:
    """Give back the values from before the first change, and time to save them."""
    set_parameters(session, session.first_values)
    session.run(SAVE_TIME)
