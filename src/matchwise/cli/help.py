"""Sorts a command's flags under headings in its `--help`."""

import re
from typing import Any

from typer.core import TyperCommand

_OWN = "Options"
_SHARED = {
    "Reading files": re.compile(r"--(\w+_columns?|label_\w+|split_on|fill_down|skip_bad_rows|encoding)"),
    "Hardware": re.compile(r"--(device|threads|ray|bf16|use_cpu)"),
}


class GroupedHelp(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[Any]] = {heading: [] for heading in ("Arguments", _OWN, *_SHARED)}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                groups[_heading(parameter.opts[0])].append(record)
        for heading, records in groups.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)


def _heading(name: str) -> str:
    if not name.startswith("-"):
        return "Arguments"
    return next((heading for heading, flags in _SHARED.items() if flags.fullmatch(name)), _OWN)
