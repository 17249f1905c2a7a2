import csv
from xml.etree import ElementTree

import numpy as np
import pytest

from analysis.colours import CURVE_COLOURS
from analysis.figures.chart import Chart, Curve, range_around
from analysis.figures.saving import FigureOrigin, data_path, save_figure
from protocol.errors import LabError
from protocol.progress import Cancelled

TITLE = "=<b>$\\frac{$ 参加者"
CHART = Chart(
    TITLE,
    "Seconds",
    "µS",
    [
        Curve("Mean", [0, 1, 2, 9], [0.1, np.nan, 1 / 3, 4], 2, band=([0, 0, 0, 0], [1, 1, 1, 5])),
        Curve("Participant 7", [1], [5], dot_size=4, faint=True),
    ],
    x_range=(0, 2),
)


def test_the_data_are_those_in_view_and_words_stay_words(tmp_path):
    noted = []
    path = save_figure([[CHART]], tmp_path / "a.SVG", FigureOrigin(noted.append, simulated=True))
    words = "".join(ElementTree.parse(path).getroot().itertext())
    assert f"{TITLE} (simulated data)" in words
    assert "Participant 7" not in words
    assert CURVE_COLOURS[2] in path.read_text("utf-8")
    rows = list(csv.DictReader(data_path(path).read_text("utf-8").splitlines()))
    assert [row["y"] for row in rows] == ["0.1", "", repr(1 / 3), "5.0"]
    assert [row["high"] for row in rows] == ["1.0", "1.0", "1.0", ""]
    assert (rows[-1]["plot"][:2], rows[-1]["curve"]) == ("'=", "Participant 7")
    assert noted == [path, data_path(path)]


@pytest.mark.parametrize(("name", "start"), [("a.pdf", b"%PDF"), ("a.png", b"\x89PNG")])
def test_the_suffix_names_the_format(tmp_path, name, start):
    assert save_figure([[CHART]], tmp_path / name).read_bytes().startswith(start)


def test_a_figure_that_is_refused_or_cancelled_leaves_the_last_as_it_was(tmp_path):
    def cancel(share, text):
        if "data" in text:
            raise Cancelled

    with pytest.raises(LabError, match=r"\.svg, \.pdf, \.png"):
        save_figure([[CHART]], tmp_path / "a.jpg")
    (path := tmp_path / "a.svg").write_text("before")
    with pytest.raises(Cancelled):
        save_figure([[CHART]], path, progress=cancel)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["before"]


def test_a_stroke_across_the_whole_view_is_kept(tmp_path):
    held = Chart("B", curves=[Curve("", [-9, -5, 7, 9], [1, 2, 3, 4])], x_range=(0, 2))
    table = data_path(save_figure([[held]], tmp_path / "a.svg")).read_text("utf-8")
    assert [row["x"] for row in csv.DictReader(table.splitlines())] == ["-5.0", "7.0"]


def test_a_wide_band_leaves_the_mean_a_third_of_the_scale():
    assert range_around([[0, 2, np.nan]], [[-60, 60]]) == pytest.approx((-2.3, 4.3))
    assert range_around([[0, 2]], [[-0.5, 2.5]]) == pytest.approx((-0.65, 2.65))
    assert range_around([[np.nan]]) is None
