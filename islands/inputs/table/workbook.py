"""Tables in spreadsheets."""

from typing import IO, Any

from islands.inputs.table.body import Body
from islands.inputs.table.cells import Row, as_text, is_number
from islands.inputs.table.columns import Reading, Table
from islands.inputs.table.layout import HEAD_LINES
from islands_engine.errors import InputError, unknown


def read_workbook(file: IO[bytes], reading: Reading) -> Table:
    """The sheet that was asked for, or the first visible one that holds a table."""
    import python_calamine as calamine

    rows: list[Row] = []
    try:
        book = calamine.load_workbook(file)
        if reading.sheet is not None and reading.sheet not in book.sheet_names:
            raise unknown("sheet", reading.sheet, book.sheet_names)
        shown = calamine.SheetVisibleEnum.Visible
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == shown]
        for name in visible if reading.sheet is None else [reading.sheet]:
            rows = _rows(book.get_sheet_by_name(name, load_merged_cells=False), reading)
            if sum(any(map(is_number, row.cells)) for row in rows[:HEAD_LINES]) > 1:
                break
    except calamine.CalamineError as error:
        raise InputError(f"it is not a workbook that can be read: {error}") from None
    body = Body(rows[:HEAD_LINES], reading, lambda row, _: row.cells)
    body.add_rows(rows)
    if len(visible) > 1:
        body.notes.insert(0, f"Reading the sheet {name!r}; --sheet chooses another")
    texts = (Row(row.line, [*map(as_text, row.cells)]) for row in rows)
    return body.finish(map(body.as_written, [texts]))


def _rows(sheet: Any, reading: Reading) -> list[Row]:
    """Empty rows are kept only on request: one stray cell may be a million rows further down."""
    return [
        Row(line, [cell if type(cell) is float else str(cell).strip() for cell in cells])
        for line, cells in enumerate(sheet.iter_rows(), 1)
        if reading.every_row or cells.count("") < len(cells)
    ]
