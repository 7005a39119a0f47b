"""No files import each other, directly or in a ring, not even late or for their types alone."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def test_no_file_imports_one_that_leads_back_to_it():
    graph = grimp.build_graph("stillair", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    late = "stillair.report.csv.writers"
    assert late in imports["stillair.api.common.flight_files"]  # It sees a late import.
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))
