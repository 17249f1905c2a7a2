from app.cli import main
from protocol.forms import Consent
from tests.synthetic import make_session

ELSEWHERE = Consent(data=True, video=True, obtained="elsewhere")


def test_a_repeat_is_chosen_and_an_imported_video_confirmed(study, capsys, monkeypatch):
    monkeypatch.setenv("PYTHONSAFEPATH", "")  # so that what `main` sets is taken back
    refused = make_session(study, frames=2, video=False)
    imported = make_session(study, frames=2, consent=ELSEWHERE)

    def sessions(*options):
        code = main(["sessions", str(study.path), *map(str, options)])
        return code, [(each.included, each.video_allowed) for each in study.sessions()]

    untouched = [(True, False), (False, False)]
    assert sessions() == (0, untouched)
    assert "on hold" in capsys.readouterr().out.splitlines()[2]
    assert sessions("--count", imported, "--allow-video", refused) == (1, untouched)
    assert sessions("--allow-video", imported, "--count", "nobody") == (1, untouched)
    chosen = sessions("--count", imported.name, "--allow-video", "all")
    assert chosen == (0, [(False, False), (True, True)])
