"""The one way from a command's options to its printed result."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any

import stillair
from stillair.cli.common.completion import add_completions
from stillair.cli.common.options import is_output, parse_settings, shared_parameters
from stillair.cli.common.output import note_files, print_json, print_tables, wrapped

if TYPE_CHECKING:
    from stillair.report.tables.common import Table

Printout = tuple[str, Sequence["Table"], Iterable[str]]  # a headline, tables and notes
LayOut = Callable[..., Printout]


def command(*shared: str, **helps: str | None) -> Callable[[LayOut], Callable[..., None]]:
    """Make a command that calls the API function of the same name, and prints its result.

    The decorated function takes that result first and lays it out, unless `--json` is given. Its
    other parameters declare the command's own options, and `shared` and `helps` are as for
    `shared_parameters`. Every option is passed on to the API by its name.
    """

    def decorate(lay_out: LayOut) -> Callable[..., None]:
        _, *own = inspect.signature(lay_out).parameters.values()
        parameters = [*own, *shared_parameters(shared, own, helps)]

        @wraps(lay_out)
        def run(json: bool, **options: Any) -> None:
            if "settings" in options:
                options["settings"] = parse_settings(options["settings"])
            result = getattr(stillair, lay_out.__name__)(**options)
            if json:
                print_json(result.to_dict())
            else:
                headline, tables, notes = lay_out(result, **{x.name: options[x.name] for x in own})
                print_tables(tables, headline, map(wrapped, notes))
            note_files(*(options[each.name] for each in parameters if is_output(each)))

        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        add_completions(run)
        return run

    return decorate
