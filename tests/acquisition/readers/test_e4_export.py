import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acquisition.readers.e4_export import read_e4_export
from protocol.errors import LabError
from tests.sources import START, write_e4, zipped


def test_each_signal_starts_at_its_own_header_time(tmp_path):
    export = read_e4_export(write_e4(tmp_path, tags=[START + 3.5]))
    assert export.start_unix == START
    assert export.streams["bvp"].time[64] == 1
    assert export.streams["bvp"].values[64] == 0.64
    assert export.streams["hr"].time[0] == 10
    assert export.streams["acc"].values[2].tolist() == [2, -1, 64]
    assert export.streams["ibi"].time.tolist() == [12.5, 13.3125]
    assert export.tags.tolist() == [3.5]
    assert export.notices == []


def test_a_folder_nested_in_a_zip_reads_the_same(tmp_path):
    folder = write_e4(tmp_path / "outer" / "A01")
    plain, packed = map(read_e4_export, (folder, zipped(folder.parent, tmp_path / "e4.zip")))
    assert plain.streams.keys() == packed.streams.keys()
    assert np.array_equal(plain.streams["acc"].values, packed.streams["acc"].values)


@pytest.mark.parametrize(
    ("name", "text", "values"),
    [
        ("EDA", "\ufeff1600000000\r\n4\r\n0.5\r\n1\r\n\r\n", [0.5, 1]),
        ("EDA", "1600000000\n4\n0,5\n1\n", [0.5, 1]),
        ("BVP", "1600000000\n64\n−0,5\n1,234\n", [-0.5, 1.234]),
        ("EDA", '"1600000000,00"\n"4,0"\n"0,5"\n"1"\n', [0.5, 1]),
        ("EDA", "1600000000,,\n4,,\n0.5,,\n1,,\n,,\n", [0.5, 1]),
        ("EDA", "Skin conductance\n\n2020-09-13 12:26:40\n4.0\n0.5\n1.0\n", [0.5, 1]),
        ("EDA", "2020-09-13T14:26:40+02:00\n\n4\n\n0.5\n\n1\n", [0.5, 1]),
        ("ACC", "1600000000;1600000000;1600000000\n32;32;32\n1,5;-2;64\n", [[1.5, -2, 64]]),
        ("ACC", "1600000000\t1600000000\t1600000000\n32\t32\t32\n1.0\t-2.0\t64.0\n", [[1, -2, 64]]),
        ("IBI", "2020-09-13 12:26:40,2020-09-13 12:26:40\n0,0.75\n", [0.75]),
    ],
)
def test_forms_that_spreadsheets_save(tmp_path, name, text, values):
    (tmp_path / f"{name}.csv").write_bytes(text.encode())
    export = read_e4_export(tmp_path)
    assert export.start_unix == START
    assert export.streams[name.lower()].values.tolist() == values


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("EDA", "0.5\n0.6\n0.7\n", "line 1: expected the header row with the start time"),
        ("EDA", "EDA\n0.5\n0.6\n", "line 2: expected the header row with the start time"),
        ("TEMP", "1600000000\n32.13\n32.15\n", "line 2: expected the header row with the rate"),
        ("EDA", "1.6E+09\n4\n0.5\n", "found “1.6E\\+09”"),
        ("EDA", "01/02/2020 12:26\n4\n0.5\n", "found “01/02/2020 12:26”"),
        ("EDA", "1600000000\n4\n0.5\n0.6\n\n0.7\n", "line 5: the row is empty"),
        ("BVP", '1600000000\n64\n0.5\n"1,234"\n', "line 4: expected one number"),
        ("ACC", "1600000000,1600000000,1600000000\n32,32,32\n1,2", "line 3: expected 3 numbers"),
    ],
)
def test_what_cannot_be_known_is_refused_by_name(tmp_path, name, text, complaint):
    (write_e4(tmp_path) / f"{name}.csv").write_text(text)
    with pytest.raises(LabError, match=f"{name}.csv.*{complaint}"):
        read_e4_export(tmp_path)


def test_ibi_and_tags_may_be_empty_or_absent(tmp_path):
    (write_e4(tmp_path) / "IBI.csv").write_text("")
    (tmp_path / "tags.csv").unlink()
    export = read_e4_export(tmp_path)
    assert set(export.streams) == {"bvp", "eda", "acc", "temp", "hr"}
    assert len(export.tags) == 0


def test_a_row_of_tags_is_never_skipped_silently(tmp_path):
    (write_e4(tmp_path) / "tags.csv").write_text(f"n/a\n{START + 2}\n")
    export = read_e4_export(tmp_path)
    assert export.tags.tolist() == [2]
    assert "“n/a” in tags.csv" in export.notices[0]


def test_two_recordings_are_not_mixed(tmp_path):
    write_e4(tmp_path / "a")
    write_e4(tmp_path / "b")
    with pytest.raises(LabError, match="2 E4 exports"):
        read_e4_export(tmp_path)


def test_an_archive_is_refused_when_cut_swollen_or_nested_too_deep(tmp_path):
    archive = zipped(write_e4(tmp_path / "e4"), tmp_path / "0.zip")
    (tmp_path / "cut.zip").write_bytes(archive.read_bytes()[:500])
    with pytest.raises(LabError, match="not a whole zip"):
        read_e4_export(tmp_path / "cut.zip")
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("EDA.csv", bytes(101 * 10**6))
    with pytest.raises(LabError, match="would unpack to 1 files of 101 MB"):
        read_e4_export(tmp_path / "big.zip")
    for depth in range(1, 4):
        with zipfile.ZipFile(tmp_path / f"{depth}.zip", "w") as file:
            file.write(tmp_path / f"{depth - 1}.zip", f"{depth - 1}.zip")
    assert read_e4_export(tmp_path / "2.zip").start_unix == START
    with pytest.raises(LabError, match="inside 3 zip archives"):
        read_e4_export(tmp_path / "3.zip")


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=20),
    st.sampled_from([".", ","]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_any_samples_read_back_exactly(tmp_path_factory, values, decimal, newline):
    folder = tmp_path_factory.mktemp("e4")
    text = newline.join(map(repr, [float(START), 4.0, *values])).replace(".", decimal)
    (folder / "EDA.csv").write_bytes(text.encode())
    assert read_e4_export(folder).streams["eda"].values.tolist() == values


@given(st.text('0123456789.,;-e"\t\n\r\0 x', max_size=40))
def test_any_text_is_read_or_refused_in_words(tmp_path_factory, text):
    folder = tmp_path_factory.mktemp("e4")
    (folder / "EDA.csv").write_text(f"{START}\n4\n{text}")
    try:
        assert np.isfinite(read_e4_export(folder).streams["eda"].values).all()
    except LabError as error:
        assert "EDA.csv" in error.cause or "no samples" in error.cause
