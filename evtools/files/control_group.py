"""A saved list is the only record of who was held out, so no other table may take its place unasked."""

import mmap
import re
from pathlib import Path

from evtools.core.errors import InputError, say
from evtools.core.names import loosely
from evtools.files.grid import SeveralSheetsError
from evtools.files.paths import located
from evtools.files.table import open_table

#: The list's own columns, which get "list_" in front where the customers have columns of these names.
RANK, GROUP = "rank", "group"
TARGET, CONTROL = "target", "control"


def refuse_losing_controls(path: Path, draft: Path, can_overwrite: bool) -> None:
    """Refuse to replace a list with a draft, unless both hold out the same customers."""
    if not _may_mark_controls(located(path)):
        return
    try:
        before = _control_group(located(path))
        if not before or before == _control_group(draft):
            return
        loss = f"holds a control group of {len(before):,}, and what would replace it does not hold the same"
    except InputError:
        loss = "is a list that may hold a control group"
    overwrite = f", or replace it with {say().setting('overwrite', True)}" if can_overwrite else ""
    raise InputError(
        f"{path} {loss}. Without that record, the campaign cannot be measured. "
        f"Choose another name{overwrite}."
    )


def _may_mark_controls(path: Path) -> bool:
    """Whether the file has the word in it, or is no plain text, in which that cannot be seen."""
    if not path.exists() or not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(b"\0") >= 0 or content.find(CONTROL.encode()) >= 0


def _control_group(path: Path) -> set[str]:
    """The identifiers that a file marks as control. It raises if the file is a list that cannot be read."""
    is_list = False
    try:
        with open_table(path, [RANK, GROUP], allow_totals=True, hidden_rows="read") as table:
            names = [re.sub("^(list)+", "", loosely(name)) for name in table.names]
            is_list = RANK in names and GROUP in names
            if not is_list or not table.grid.head:
                return set()
            groups = [place for place, name in enumerate(names) if name == GROUP]
            columns, _ = table.read(dict.fromkeys([0, *groups], "text"), in_use=(), drop_missing=False)
    except InputError as error:
        if is_list or isinstance(error, SeveralSheetsError):
            raise
        return set()
    # The list's own column comes before any that was kept.
    held_out = (set(columns[0][columns[place] == CONTROL]) for place in groups)
    return next(filter(None, held_out), set())
