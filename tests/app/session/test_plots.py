from itertools import combinations

import numpy as np
import pytest
from PySide6.QtGui import QColor, QFontDatabase, QImage, QPainter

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
    feed(live, "acc", 32, np.column_stack([wave, wave + 3, wave - 3]), channels=tuple("xyz"))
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
    if not QFontDatabase.families():
        pytest.skip("Qt finds no font")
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


def test_every_role_is_plotted_by_unit_and_a_wide_stream_a_few_channels_at_a_time(qtbot):
    live, random = Live(), np.random.default_rng(0)
    feed(live, "bvp", 64, [0, 1])
    feed(live, "temp", 4, [32, 33])
    eyes = {"channels": ("x", "y", "pupil"), "channel_units": ("px", "px", "mm"), "unit": ""}
    feed(live, "eyes_t", 1200, np.full((9000, 3), np.nan), role="eyes", kind="gaze", **eyes)
    scalp = tuple(f"E{number}" for number in range(1, 65))
    feed(live, "eeg_b", 1000, random.normal(size=(5000, 64)), role="eeg", channels=scalp)
    shown = plotted(qtbot, live)
    plots = shown.plots

    def visible():
        return [name for name, plot in plots.items() if plot.isVisible()]

    assert visible() == ["bvp", "eeg_b", "eyes_t"]
    assert plots["eyes_t"].latest.text() == "no numbers"
    shown.tabs.setCurrentIndex(3)
    assert [plots[name].title.text() for name in visible()] == [
        "Eyes: Gaze, px (x, y)",
        "Eyes: Gaze, mm (pupil)",
    ]
    shown.tabs.setCurrentIndex(2)
    eeg = plots["eeg_b"]
    qtbot.waitUntil(lambda: len(eeg.canvas.drawn) == 16)
    eeg.first.setValue(99)
    qtbot.waitUntil(lambda: eeg.title.text() == "EEG: b, u (49–64 of 64)")
    assert max(len(curve.x) for curve in eeg.canvas.drawn) <= 700
