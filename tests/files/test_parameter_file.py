"""Parameter files, as the ground stations save and load them and as people edit them."""

import re
from pathlib import Path

import numpy as np
import pytest

from stillair.base.errors import InputError
from stillair.base.parameter_file import (
    EXTENSIONS,
    INT32,
    ParameterFile,
    is_parameter_file,
    parameter_text,
    read_parameters,
)

QGROUNDCONTROL = """\
# Onboard parameters for Vehicle 7
#
# Stack: PX4 Pro
# Vehicle: Multi-Rotor
# Version: 1.15.4 dev
# Git Revision: 0123456789abcdef
#
# Vehicle-Id Component-Id Name Value Type
7\t1\tMC_AIRMODE\t2\t6
7\t1\tMPC_XY_P\t0.949999988079071045\t9
7\t1\tRC_UNSET\tnan\t9
7\t154\tMPC_XY_P\t5\t9
"""


def read(tmp_path, text):
    path = tmp_path / "saved.param"
    path.write_bytes(text.encode())
    return read_parameters(path)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_qgroundcontrol_gives_the_autopilots_own_values_types_and_version(tmp_path, ending):
    found = read(tmp_path, "\ufeff" + QGROUNDCONTROL.replace("\n", ending))
    assert (found.autopilot, found.version, found.system) == ("px4", (1, 15, 4), 7)
    assert found.values == {"MC_AIRMODE": 2, "MPC_XY_P": pytest.approx(0.95)}
    assert found.types == {"MC_AIRMODE": 6, "MPC_XY_P": 9}


@pytest.mark.parametrize(
    "text",
    [
        "PSC_POSXY_P,1.25\nLOG_BITMASK,255",
        "#NOTE: 1/2/2024 Frame : X\r\nPSC_POSXY_P,1.25E+00\r\n\r\nLOG_BITMASK,255\r\n",
        "PSC_POSXY_P      1.250000\nLOG_BITMASK      0xFF\n",
        "PSC_POSXY_P,1.25 # stiffer, see 3,5\n  log_bitmask = 255 @READONLY\n",
        'My hexa\nName;Value\n"PSC_POSXY_P";"1,25";\nLOG_BITMASK;255\n;;\n',
        "PSC_POSXY_P,1\nLOG_BITMASK,255\nPSC_POSXY_P,1.25\n",
    ],
)
def test_untyped_files_as_people_save_them(tmp_path, text):
    values = {"PSC_POSXY_P": 1.25, "LOG_BITMASK": 255}
    assert read(tmp_path, text) == ParameterFile("arducopter", values)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("PSC_POSXY_P,1,25", "line 1"),
        ("WPNAV_SPEED;1,500", "line 1"),
        ("PSC_POSXY_P,1\nPSC_VELXY_P,", "line 2"),
        ("PSC_POSXY_P,inf", "line 1"),
        ("1\t1\tMPC_XY_P\t0.9", "line 1"),
        ("PSÇ_PÖSXY_P,1\nPSC_VELXY_P,2", "line 1"),
        (QGROUNDCONTROL + "\0", "no parameters"),
        ("# nothing\n", "no parameters"),
        ("TECS_CLMB_MAX,5", "a plane"),
        (QGROUNDCONTROL.replace("Multi-Rotor", "Fixed Wing"), "Fixed Wing"),
        (QGROUNDCONTROL + "8\t1\tMPC_XY_P\t2\t9", "several vehicles"),
    ],
)
def test_what_is_in_doubt_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_any_value_comes_back_to_the_last_bit(tmp_path, extension):
    rng = np.random.default_rng(0)
    floats = (rng.normal(size=200) * 10.0 ** rng.integers(-8, 8, 200)).astype(np.float32)
    values = {f"MPC_{at}": float(value) for at, value in enumerate(floats)}
    written = ParameterFile("px4", values | {"COM_ID": 2**31 - 1}, {"COM_ID": INT32}, (1, 16, 2))
    found = read(tmp_path, parameter_text(written, extension, ["from a\nMPC_0,5.ulg"]))
    assert (found.autopilot, found.version) == ("px4", (1, 16, 2))
    assert found.values["COM_ID"] == 2**31 - 1
    assert [np.float32(found.values[name]) for name in values] == list(floats)


def test_written_lines_split_as_the_ground_stations_split_them():
    written = ParameterFile("px4", {"MPC_XY_P": 1e-5}, system=3)

    def fields(extension, separator):
        lines = parameter_text(written, extension, ["two words"]).splitlines()
        return [re.split(separator, line) for line in lines if not line.startswith("#")]

    assert fields(".params", "\t") == [["3", "1", "MPC_XY_P", "0.00001", "9"]]
    assert fields(".param", "[ ,\t]+") == [["MPC_XY_P", "0.00001"]]


def test_names_of_parameter_files():
    assert is_parameter_file(Path("Hexa.PARAM.txt"))
    assert not is_parameter_file(Path("params.toml"))
