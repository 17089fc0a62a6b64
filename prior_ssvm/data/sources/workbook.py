"""A workbook of Excel or LibreOffice, whose largest sheet is read as a table."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from ...system.errors import DataError, listed, warn
from .. import limits
from ..titles import count_title_lines
from .dialect import Dialect, Row
from .records import batched
from .table import Table, cell_text

_SHEETS = re.compile(r"xl/|content\.xml")  # among the names in the archive


class Sheet(Table):
    """Rows that are numbered as the spreadsheet shows them. Any of the first may be a title."""

    has_header = False

    def __init__(self, path: str, rows: list[Row], skip_lines: int) -> None:
        self.path = path
        self._rows = rows = _without_title([row for row in rows if row[0] > skip_lines], path)
        self.head = rows[: limits.HEAD_LINES]
        self.first_line = rows[0][0]
        self._header_line = 0
        self.dialect = Dialect(",", width=len(rows[0][1]))

    def more_rows(self) -> list[Row]:
        return self._rows[: 30 * limits.HEAD_LINES]

    def skip_header(self, line: int, is_plain: bool = False) -> None:
        self._header_line = line

    def batches(self, most_bytes: int | None = None) -> Iterator[list[Row]]:
        return batched((x for x in self._rows if x[0] > self._header_line), self.head, most_bytes)


def open_workbook(path: str, content: bytes, skip_lines: int) -> Sheet:
    if content.startswith(b"PK"):
        _check_archive(path, content)
    try:
        import python_calamine
    except ImportError:
        remedy = "install it with pip install 'prior_ssvm[excel]', or save the sheet as CSV"
        raise DataError("reading a workbook needs an extra", path, remedy=remedy) from None

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about merged cells, whose ranges are not used
            sheets = _filled_sheets(python_calamine.load_workbook(io.BytesIO(content)))
    except BaseException as error:  # A panic of the library's is no Exception.
        if isinstance(error, KeyboardInterrupt | SystemExit | MemoryError):
            raise
        raise _unusable(path, error) from None
    if not sheets:
        raise DataError("the file holds no examples", path)

    name = max(sheets, key=lambda name: sum(1 for _, cells in sheets[name] if cells))
    if others := [repr(other) for other in sheets if other != name]:
        cause = f"only its longest sheet, {name!r}, is read, and not {listed(others)}"
        warn(f"{cause}; save another by itself to read it", path)
    return Sheet(path, sheets[name], skip_lines)


def _unusable(path: str, error: BaseException) -> DataError:
    return DataError(f"not usable as a workbook: {' '.join(str(error).split())[:200]}", path)


def _check_archive(path: str, content: bytes) -> None:
    try:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise DataError(f"the zip archive or workbook is damaged ({error})", path) from None

    sizes = [member.file_size for member in members if _SHEETS.match(member.filename)]
    if not sizes:
        raise DataError("this is a zip archive, and no workbook", path, remedy="unpack it")
    if sum(sizes) > limits.unpacked_bytes(len(content)):
        raise DataError(limits.UNPACKS_TOO_FAR, path)


def _filled_sheets(workbook: Any) -> dict[str, list[Row]]:
    """Return the rows of each sheet that is shown and has any."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = {}
    for sheet in workbook.sheets_metadata:
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible:
            found = workbook.get_sheet_by_name(sheet.name)
            first_line = 1 + (found.start or (0, 0))[0]
            rows = [(line, _cells(row)) for line, row in enumerate(found.to_python(), first_line)]
            if any(cells for _, cells in rows):
                sheets[sheet.name] = rows
    return sheets


def _cells(values: list[Any]) -> list[str]:
    if values.count("") == len(values):
        return []
    cells = list(map(cell_text, values))
    return cells if "".join(cells).strip() else []


def _without_title(rows: list[Row], path: str) -> list[Row]:
    """Leave out a title and the empty rows around it, and the empty columns at either side."""
    n_filled = [sum(map(bool, cells)) for _, cells in rows[: limits.HEAD_LINES]]
    if sum(count > 1 for count in n_filled) > n_filled.count(1):
        # These lines stand for the rows, since only their filled cells count.
        shown = ["\0".join(filter(None, cells)) for _, cells in rows[: limits.HEAD_LINES]]
        count = count_title_lines(
            shown, lambda line: "\0" in line, lambda line: line.split("\0") if line else []
        )
        if count:
            title = " ".join(shown[count - 1].split())
            line = rows[count - 1][0]
            warn("skipped as a title or header", path, line, names=[repr(title[:60])])
        rows = rows[count:]

    filled = [row for row in rows if row[1]]
    if not filled:
        raise DataError("the file holds no examples", path)
    used = [c for c in range(len(filled[0][1])) if any(cells[c] for _, cells in filled)]
    first = filled[0][0]
    return [(line, cells[used[0] : used[-1] + 1]) for line, cells in rows if line >= first]
