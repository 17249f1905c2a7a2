import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # idle PyTorch threads must not starve a worker
if os.name == "nt":  # where Qt's offscreen platform finds no fonts by itself
    os.environ.setdefault("QT_QPA_FONTDIR", str(Path(os.environ["WINDIR"], "Fonts")))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


def pytest_xdist_auto_num_workers(config):
    """The whole suite is shared among up to four workers; tests named by path run in-process."""
    named = config.args_source is pytest.Config.ArgsSource.ARGS
    if named:
        return 0
    os.environ["PYTHONUTF8"] = "1"  # the tests take files and pipes for UTF-8, on Windows too
    return min(os.process_cpu_count(), 4)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker runs a whole file. Files that publish or search for real LSL streams would see
    each other's, so they all say `pytestmark = pytest.mark.xdist_group("lsl")`."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


def pytest_collection_finish():
    """Searching every library's objects for garbage would stall sessions that run in real time."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """Keep each test's journals and settings, and its child processes', apart from the user's."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("TOADSTOOL_HOME", str(home))
    return home


@pytest.fixture(scope="session")
def data():
    """Other people's real recordings, which are not part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip("../shared/data is absent")
    return SHARED_DATA


@pytest.fixture
def study(tmp_path):
    from acquisition.storage.study_folder import StudyFolder

    return StudyFolder.open_or_create(tmp_path / "study")


@pytest.fixture
def start(study):
    """Starts sessions on simulated devices, and leaves whichever the test did not finish."""
    from tests.running import Run

    runs = []

    def start(*arguments, study=study, **options):
        runs.append(Run(study, *arguments, **options))
        return runs[-1]

    yield start
    for run in runs:
        run.conductor.leave()
