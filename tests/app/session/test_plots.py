from itertools import combinations

import numpy as np
from PySide6.QtGui import QColor, QImage, QPainter

from acquisition.clock import now
from acquisition.devices.base import Block
from acquisition.live import Live
from acquisition.streams import StreamSpec
from app import theme
from app.session.monitor.plots import LivePlots


def feed(live, name, rate, values, **spec):
    spec = StreamSpec(name=name, nominal_rate=rate, source="test", **{"unit": "u"} | spec)
    live.samples(Block(spec, np.asarray(values, float), now()))


def plotted(qtbot, live):
    plots = LivePlots(live)
    qtbot.addWidget(plots)
    plots.resize(600, 500)
    plots.show()
    qtbot.waitUntil(lambda: bool(plots.plots), timeout=20_000)
    return plots


def pixels_of(plot, colour):
    image = plot.canvas.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
    pixels = np.frombuffer(image.constBits(), np.uint32)[:, None] >> [16, 8, 0] & 255
    return int((np.abs(pixels - QColor(colour).getRgb()[:3]).max(axis=1) < 50).sum())


def test_curves_really_paint_even_around_missing_values(qtbot):
    live, wave = Live(), np.sin(np.arange(640) / 9)
    wave[100] = np.nan
    feed(live, "bvp", 64, wave)
    feed(live, "acc", 32, np.column_stack([wave, wave + 3, wave - 3]))
    shown = plotted(qtbot, live)
    plots = shown.plots
    curves = theme.colours().curves
    assert pixels_of(plots["bvp"], curves[0]) > 150
    assert all(pixels_of(plots["acc"], colour) > 100 for colour in curves[2:5])


def test_a_strap_shows_its_heart_rate_and_a_wristband_its_own_units(qtbot):
    strap, band = Live(), Live()
    feed(strap, "hr", 0, [71], unit="bpm")
    shown = plotted(qtbot, strap)
    assert shown.plots["hr"].title.text() == "Device’s heart rate, bpm"
    feed(band, "hr", 0, [71])
    feed(band, "bvp", 64, [0, 1])
    feed(band, "eda", 4, [2, 2], unit="counts, uncalibrated", calibrated=False)
    shown = plotted(qtbot, band)
    plots = shown.plots
    assert list(plots) == ["bvp", "eda"] and "uncalibrated" in plots["eda"].title.text()


def test_the_labels_of_a_low_plot_do_not_overlap(qtbot):
    live = Live()
    feed(live, "temp", 4, [32.4, 32.8])
    plots = plotted(qtbot, live)
    plots.resize(600, 1)
    axis = plots.plots["temp"].canvas.getAxis("left")
    qtbot.waitUntil(lambda: axis.height() < 60)
    image = QImage(100, 100, QImage.Format.Format_RGB32)
    with QPainter(image) as painter:
        *_, labels = axis.generateDrawSpecs(painter)
    assert labels
    assert not any(one[0].intersects(other[0]) for one, other in combinations(labels, 2))


def test_nothing_is_drawn_while_hidden(qtbot):
    live = Live()
    feed(live, "bvp", 64, [0, 1])
    plots = plotted(qtbot, live)
    plots.hide()
    feed(live, "eda", 4, [2, 2])
    qtbot.wait(300)
    assert "eda" not in plots.plots
    plots.show()
    qtbot.waitUntil(lambda: "eda" in plots.plots, timeout=20_000)


def test_plots_follow_a_change_of_theme(qtbot, qapp, monkeypatch):
    live = Live()
    feed(live, "bvp", 64, [0, 1])
    shown = plotted(qtbot, live)
    for scheme, expected in (("dark", theme.DARK), ("light", theme.LIGHT)):
        monkeypatch.setenv("TOADSTOOL_THEME", scheme)
        theme.apply(qapp)
        qapp.processEvents()
        assert shown.plots["bvp"].canvas.backgroundBrush().color().name() == expected.card
