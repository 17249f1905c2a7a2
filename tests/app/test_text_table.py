import pytest

from app.training.table import TextTable


@pytest.mark.parametrize(("lack", "wraps", "scrolls"), [(-0.1, 0, 0), (0.05, 1, 0), (0.7, 0, 1)])
def test_a_narrow_table_wraps_or_scrolls_and_cuts_no_column(qtbot, lack, wraps, scrolls):
    qtbot.addWidget(table := TextTable("Summary", 2000))
    table.resize(1500, 200)
    table.show_cells(["Condition", "Seeds", "Finishes"], [["Many words " * 6, "3", "41.0% ± 1.5%"]])
    table.show()
    last = table.sizeHintForColumn(2)
    table.resize(table.columnViewportPosition(2) + last - round(lack * table.columnWidth(0)), 200)
    assert table.columnWidth(2) >= last
    assert table.wordWrap() == wraps
    assert (table.horizontalHeader().length() > table.viewport().width()) == scrolls
