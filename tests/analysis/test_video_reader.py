import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.storage.video import Encoder, write_video
from analysis.video_reader import VideoReader
from protocol.errors import LabError

FRAMES = 200


def numbered(index):
    picture = np.zeros((240, 256, 3), np.uint8)
    picture[:] = index, 255 - index, 7
    picture[index, index] = 1, 2, 3
    return picture


@pytest.fixture(scope="module")
def packets():
    encoder = Encoder.for_game()
    return [encoder.encode(numbered(index)) for index in range(FRAMES)]


@pytest.fixture
def video(tmp_path, packets):
    times = 100 + np.arange(FRAMES) / 60
    write_video(tmp_path / "game.mkv", zip(times, packets, strict=True))
    return tmp_path / "game.mkv", times


def test_iterating_gives_every_frame_bit_for_bit(video):
    with VideoReader(*video) as reader:
        pictures = list(reader)
        assert (len(reader), reader.size) == (FRAMES, (256, 240))
    assert np.array_equal(pictures, [numbered(index) for index in range(FRAMES)])


@settings(max_examples=20)
@given(
    seed=st.integers(0, 1000),
    wanted=st.lists(st.integers(0, FRAMES - 1), min_size=4, max_size=8),
)
def test_seeks_are_exact_despite_bursts_jitter_and_pauses(tmp_path_factory, packets, seed, wanted):
    steps = np.random.default_rng(seed).choice(
        [0, 0.0004, 0.0105, 1 / 60, 0.95, 600], FRAMES, p=[0.2, 0.2, 0.2, 0.36, 0.02, 0.02]
    )
    times = 1234.5678 + steps.cumsum()
    path = tmp_path_factory.mktemp("video") / "game.mkv"
    write_video(path, zip(times, packets, strict=True))
    with VideoReader(path, times) as reader:
        for index in [*wanted, 60, 59, 59, FRAMES - 1, 0]:
            assert np.array_equal(reader.picture(index), numbered(index))


def test_a_face_video_comes_back_as_rgb(tmp_path):
    encoder, times = Encoder.for_face(162, 120, 30), np.arange(70) / 30
    bgr = (np.full((120, 162, 3), (3 * k, 100, 250 - 3 * k), np.uint8) for k in range(70))
    write_video(tmp_path / "face.mkv", zip(times, map(encoder.encode, bgr), strict=True))
    with VideoReader(tmp_path / "face.mkv", times) as reader:
        picture = reader.picture(65)
    assert picture.shape == (120, 162, 3)
    assert picture.flags.c_contiguous
    assert np.allclose(picture, (55, 100, 195), atol=4)


def test_a_cut_file_gives_the_frames_it_has_and_names_the_rest(video):
    path, times = video
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with VideoReader(path, times) as reader:
        with pytest.raises(LabError, match="ends before frame 190"):
            reader.picture(190)
        assert np.array_equal(reader.picture(20), numbered(20))


def test_another_videos_times_are_refused(video):
    path, times = video
    with VideoReader(path, times * 2) as reader, pytest.raises(LabError, match="not at the time"):
        reader.picture(45)


def test_a_missing_or_foreign_file_is_named(tmp_path):
    path = tmp_path / "face.mkv"
    with pytest.raises(LabError, match=r"face\.mkv"):
        VideoReader(path, np.zeros(1))
    path.write_text("no video")
    with pytest.raises(LabError, match=r"face\.mkv"):
        VideoReader(path, np.zeros(1))
