import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from app.plot import Canvas, Curve, Plot, Shading
from app.theme import colours


def test_keys_zoom_and_move_a_plot(qtbot):
    qtbot.addWidget(plot := Plot("Over time", zoom=True))
    plot.show_curves([Curve("", [0, 100], [0, 1], 0)])
    plot.canvas.setXRange(0, 100, padding=0)
    for key, span in ((Qt.Key.Key_Plus, [25, 75]), (Qt.Key.Key_Right, [50, 100])):
        qtbot.keyClick(plot, key)
        assert plot.canvas.viewRange()[0] == pytest.approx(span)


def canvas_of(qtbot, curve, *shadings):
    qtbot.addWidget(canvas := Canvas("fine", axis_width=40))
    canvas.resize(440, 200)
    canvas.setRange(xRange=(0, 100), yRange=(0, 2), padding=0)
    canvas.show_curves([curve])
    canvas.shade(shadings)
    canvas.show()
    return canvas


def colours_at(canvas, x):
    """Of the pixels above a place on the x axis."""
    image = canvas.grab().toImage()
    column = round(canvas.getViewBox().mapViewToScene(QPointF(x, 0)).x())
    return {image.pixelColor(column, row).name() for row in range(20, 140)}


def test_a_line_breaks_at_gaps_and_at_missing_values(qtbot):
    x = np.array([0, 20, 40, 50, 60, 70, 100])
    curve = Curve("", x, [1, 1, 1, 1, np.nan, 1, 1], gaps=np.array([[20, 40]]))
    canvas = canvas_of(qtbot, curve)
    drawn = [colours().curves[0] in colours_at(canvas, x) for x in (10, 30, 45, 60, 90)]
    assert drawn == [True, False, True, False, True]


def test_a_gap_hides_the_line_and_a_pause_tints_only_its_own_stretch(qtbot):
    shadings = Shading("gap", [(10, 20)]), Shading("pause", [(50, 70), (200, 300)], "Paused")
    canvas = canvas_of(qtbot, Curve("", [0, 100], [1, 1]), *shadings)
    assert colours_at(canvas, 15) == {colours().warn_tint}
    tinted = [colours().card not in colours_at(canvas, x) for x in (48, 52, 68, 72, 99)]
    assert tinted == [False, True, True, False, False]
