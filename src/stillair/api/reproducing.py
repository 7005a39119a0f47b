"""`reproduce`."""

from functools import cache

from stillair.api.request import Options, Request
from stillair.base.errors import InputError, suggest
from stillair.base.files import FileName, check_outputs
from stillair.base.schema import parse
from stillair.model.vehicle_file import load_vehicle
from stillair.studies.entrant import Entrant
from stillair.studies.reproduction.result import Reproduction

PAPERS = ("dcrl", "malstm")


def reproduce(
    paper: str,
    *,
    seeds: int = 1,
    recipe: str | None = None,
    report: FileName | None = None,
    threads: int | None = None,
) -> Reproduction:
    """Run the experiments of the "dcrl" or "malstm" paper, on `seeds` trainings of each controller.

    Each training is cached as it ends, so an interrupted reproduction keeps those.
    """
    paper = str(paper).strip().lower()
    if paper not in PAPERS:
        raise InputError(f"unknown paper '{paper}'; {suggest(paper, PAPERS)}")
    options = parse(Options, {"seeds": seeds, "recipe": recipe, "threads": threads})
    recipe = options.recipe and Request.of("dcrl", options.recipe).law.recipe
    (page,) = check_outputs({"--report": report})
    from stillair.studies.reproduction import dcrl, malstm  # Late: they need SciPy.

    study, run = (
        (dcrl, dcrl.reproduce_dcrl) if paper == "dcrl" else (malstm, malstm.reproduce_malstm)
    )

    @cache
    def supply(name: str, chosen: str) -> Entrant:
        request = Request.of(name, chosen)
        draft = request.draft(load_vehicle(study.VEHICLE), None, None)
        return request.entrant(draft, options.seeds, options.threads)

    result = run(supply, recipe, options.threads)
    if page:
        from stillair.report.reproduction_page import write_reproduction_page

        write_reproduction_page(result, page)
    return result
