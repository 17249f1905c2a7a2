import pytest
from PySide6.QtCore import Qt

from app.training.plot import Curve, Plot


def test_keys_zoom_and_move_a_plot(qtbot):
    qtbot.addWidget(plot := Plot("Over time", zoom=True))
    plot.show_curves([Curve("", [0, 100], [0, 1], 0)])
    plot.canvas.setXRange(0, 100, padding=0)
    for key, span in ((Qt.Key.Key_Plus, [25, 75]), (Qt.Key.Key_Right, [50, 100])):
        qtbot.keyClick(plot, key)
        assert plot.canvas.viewRange()[0] == pytest.approx(span)
