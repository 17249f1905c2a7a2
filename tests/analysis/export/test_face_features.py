import numpy as np
import pandas as pd

from analysis.importing import import_source
from analysis.session import Session
from tests.analysis.export.reading import readable
from tests.synthetic import make_session


def test_facial_features_go_only_where_the_face_video_goes(study, export, tmp_path):
    folder = make_session(study, frames=6, video=True)
    times = Session.open(folder).face_track.time
    table = pd.DataFrame({"FaceScore": 1.0, "AU12": 0.5, "frame": range(len(times))})
    table.to_csv(tmp_path / "fex.csv", index=False)
    import_source(tmp_path / "fex.csv", study, attach=folder)
    written = pd.read_csv(export("frames").path / "face-features" / "1.csv")
    np.testing.assert_allclose(written.time, times)
    assert set(written.AU12) == {0.5}
    for without in (export("frames", frames_of="game"), export("table"), export("bids")):
        assert "AU12" not in readable(without.path)
