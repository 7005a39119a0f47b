"""Helpers for the tests of users' files."""

from pathlib import Path

import numpy as np
import pytest

DATA = Path(__file__).parents[2] / "shared" / "data"


def real_file(name):
    if not (DATA / name).is_file():
        pytest.skip(f"the real file ../shared/data/{name} is not here")
    return DATA / name


def as_csv(header, rows):
    return "\n".join([header, *(",".join(f"{x:.12g}" for x in row) for row in np.array(rows))])


def european(text):
    return text.replace(",", ";").replace(".", ",")


# Ways in which a table with commas gets saved.
RESAVED = {
    "semicolons and decimal commas": european,
    "tabs": lambda text: text.replace(",", "\t"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "capitals": str.upper,
    "padding": lambda text: text.replace(",", " , "),
    "empty rows": lambda text: text.replace("\n", "\n\n,,\n  \n"),
    "title": lambda text: "Site 7, second try\nRows,18\n\n" + text,
    "comments": lambda text: text.replace("\n", '\n# 1, 2, "3\n', 2),
    "all at once": lambda text: (
        "\ufeffTrial\r\n" + european(text).upper().replace("\n", "\r\n\r\n")
    ),
}
