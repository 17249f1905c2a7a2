"""Whatever people do to studies, in whatever order, four rules hold.

1. Withdrawn data never reaches an output, and is gone if the withdrawal says so.
2. The last good copy of other data is never destroyed.
3. No other study is touched.
4. Damaged data is never passed off as sound.

`python -m tests.acquisition.storage.test_any_sequence SEQUENCES SEED` runs a longer search.
"""

import itertools
import os
import re
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest.mock import patch

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from acquisition.storage.backup import catch_up
from acquisition.storage.checksums import CHECKSUM_FILE, SEALED
from acquisition.storage.merging import merge
from acquisition.storage.people import SharedIds
from acquisition.storage.restoring import repair, restore
from acquisition.storage.session import FACE_VIDEO, SESSION_FILE
from acquisition.storage.session_reader import read_info
from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.withdrawal import withdraw
from analysis.export import export_study
from analysis.export.options import ExportOptions
from analysis.importing import import_source
from protocol.errors import LabError
from tests.tiny_sessions import content, e4_export, keeping_copies, record, samples, spoil

pick, either = st.integers(0, 23), st.booleans()
MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
IMPORTS = (90, 91)
STEPS = Counter()


@dataclass(eq=False)
class Known:
    """A study, and what it has been told."""

    path: Path
    gone: frozenset = frozenset()
    """The enrolments that are withdrawn."""
    faceless: frozenset = frozenset()
    """The numbers of the sessions whose video is."""
    copies: set = field(default_factory=set)

    @property
    def folder(self):
        return StudyFolder(self.path)


def one_of(items, choice):
    return sorted(items, key=str)[choice % len(items)] if items else None


class Lab(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp(dir=MEMORY)).resolve()
        self.disk, self.drawer = self.root / "disk", self.root / "drawer"
        self.patches = [
            patch.dict(os.environ, TOADSTOOL_HOME=str(self.root / "home")),
            patch("analysis.export.formats.toadstool.write_toadstool", self.write),
        ]
        for patched in self.patches:
            patched.start()
        self.names, self.numbers = itertools.count(), itertools.count(1)
        self.studies, self.spoilt, self.read, self.old_registries = [], set(), {}, {}
        self.person, self.enrolments = {}, defaultdict(set)
        """Who each enrolment really is, and under which each numbered session was stored."""
        self.may_go, self.face_may_go = set(), set()

    def teardown(self):
        for patched in self.patches:
            patched.stop()
        shutil.rmtree(self.root)

    def new_path(self, apart):
        (room := self.root / "ab"[apart]).mkdir(exist_ok=True)
        return room / f"study-{next(self.names)}"

    def study(self, choice):
        return self.studies[choice % len(self.studies)]

    def files(self):
        """Every file, as (its state on disk, what it is a good copy of)."""
        found = {}
        for folder, inside, names in os.walk(self.root):
            inside[:] = [name for name in inside if name not in ("home", "out")]
            for name in (name for name in names if not name.endswith(".lock")):
                status = os.stat(path := folder + os.sep + name)  # noqa: PTH116 (for speed)
                state = path, status.st_ino, status.st_mtime_ns, status.st_size
                if state not in self.read:
                    self.read[state] = self.copy_of(name, Path(path).read_bytes())
                found[path] = state, self.read[state]
        return found

    def copy_of(self, name, data):
        if data in self.spoilt:
            return None
        if name.endswith(".h5"):
            numbers = (n for n in self.enrolments if samples(n).tobytes() in data)
            return next(((SESSION_FILE, number) for number in numbers), None)
        named = re.fullmatch(rb"(\S+) of session (\d+)\.", data)
        return named and (named[1].decode(), int(named[2]))

    def people_of(self, number):
        return {self.person[enrolment] for enrolment in self.enrolments[number]}

    def second_copies(self):
        return {path for pattern in ("t*", "forms/t*") for path in self.disk.glob(pattern)}

    @contextmanager
    def acting(self, name, study, *also):
        """Hold what the application does in the block to rules 2 and 3."""
        STEPS[name] += 1
        before, copies = self.files(), self.second_copies()
        yield
        after = self.files()
        study.copies |= self.second_copies() - copies
        for kind, number in {good for _, good in before.values() if good} - {
            good for _, good in after.values()
        }:
            allowed = self.may_go | (self.face_may_go if kind == FACE_VIDEO else set())
            assert self.people_of(number) & allowed, f"the last {kind} of {number} is lost"
        others = [other for other in self.studies if other not in (study, *also)]
        places = tuple(f"{path}{os.sep}" for one in others for path in (one.path, *one.copies))
        changed = {path for path in before | after if before.get(path) != after.get(path)}
        assert not [path for path in changed if path.startswith(places)]

    def write(self, sessions, out, options, progress):
        """In place of a format: all that the export is handed."""
        self.output = [
            (session.open().streams[0].values, session.face and session.face.read_bytes())
            for session in sessions
        ]
        return []

    @initialize(apart=either)
    def two_computers(self, apart):
        for path in (self.new_path(False), self.new_path(apart)):
            self.studies.append(Known(keeping_copies(path, self.disk).path))
            self.record(len(self.studies) - 1, "1", apart, video=True)
        self.drawer.mkdir()

    @rule(which=pick, label=st.sampled_from("123"), returning=either, video=either)
    def record(self, which, label, returning, video):
        study, number = self.study(which), next(self.numbers)
        elsewhere = {
            person
            for other in self.studies
            if returning and other is not study
            for person in self.people_labelled(other, label)
        }
        with self.acting("record", study):
            self.enrolments[number] = set()
            info = read_info(record(study.folder, label, number, video=video, visit=number % 3 + 1))
            self.person.setdefault(info.enrolment_id, one_of(elsewhere, 0) or f"person {number}")
            self.enrolments[number].add(info.enrolment_id)
        with suppress(FileNotFoundError):
            self.old_registries.setdefault(study, (study.path / "registry.json").read_bytes())

    @rule(which=pick, number=st.sampled_from(IMPORTS))
    def import_(self, which, number):
        study, source = self.study(which), e4_export(self.drawer / f"e4-{number}", number)
        with self.acting("import", study):
            self.enrolments.setdefault(number, set())
            label = f"e{next(self.names)}"
            for folder in import_source(source, study.folder, participant=label).sessions:
                self.enrolments[number].add(enrolment := read_info(folder).enrolment_id)
                self.person[enrolment] = f"person {number}"

    @rule(which=pick, what=pick, deeper=either)
    def rename(self, which, what, deeper):
        STEPS["rename"] += 1
        path = self.study(which).path
        things = [file.parent for file in path.rglob(SESSION_FILE)] + list(path.rglob("*.pdf"))
        if thing := one_of(things, what):
            (parent := path / "older" if deeper else thing.parent).mkdir(exist_ok=True)
            thing.rename(parent / f"renamed-{next(self.names)}{thing.suffix}")

    @rule(which=pick, what=pick, how=st.sampled_from(("copy out", "move out", "copy in")))
    def move_a_session(self, which, what, how):
        STEPS["move a session"] += 1
        path = self.study(which).path
        source, target = (self.root, path) if how == "copy in" else (path, self.drawer)
        if file := one_of(list(source.rglob(SESSION_FILE)), what):
            carry = shutil.move if how == "move out" else shutil.copytree
            carry(file.parent, target / f"moved-{next(self.names)}")

    @rule(which=pick, apart=either)
    def move_the_study(self, which, apart):
        STEPS["move the study"] += 1
        study = self.study(which)
        study.path = study.path.rename(self.new_path(apart))

    @rule(which=pick, apart=either)
    def copy_the_study(self, which, apart):
        if len(self.studies) < 4:
            STEPS["copy the study"] += 1
            study = self.study(which)
            path = shutil.copytree(study.path, self.new_path(apart))
            self.studies.append(replace(study, path=path, copies=set()))

    @rule(
        what=pick,
        name=st.sampled_from((SESSION_FILE, *SEALED[:3], CHECKSUM_FILE)),
        how=st.sampled_from(("flip", "cut", "delete")),
    )
    def damage(self, what, name, how):
        if not (file := one_of(list(self.root.rglob(name)), what)):
            return
        STEPS["damage"] += 1
        if how == "delete" or (data := file.read_bytes()) in self.spoilt:
            file.unlink()
            return
        spoil(file) if how == "flip" else file.write_bytes(data[: len(data) // 2 - 1])
        self.spoilt.add(file.read_bytes())

    @rule(which=pick, how=st.sampled_from(("delete", "spoil", "older", "with its spare")))
    def lose_the_registry(self, which, how):
        STEPS["lose the registry"] += 1
        study = self.study(which)
        file = study.path / "registry.json"
        if how == "with its spare" and self.disk.exists():  # else nothing could know
            self.open(which, mend=False)
            for name in (file.name, ".registry-spare.json"):
                (study.path / name).unlink()
            self.export(which)
        elif how == "delete":
            file.unlink(missing_ok=True)
        else:
            file.write_bytes(self.old_registries.get(study, b"") if how == "older" else b"{")

    @rule()
    def unplug_or_plug_in(self):
        STEPS["unplug or plug in"] += 1
        away = self.root / "unplugged"
        self.disk.rename(away) if self.disk.exists() else away.rename(self.disk)

    @rule(which=pick, mend=either)
    def open(self, which, mend):
        study = self.study(which)
        with self.acting("repair" if mend else "open", study), suppress(LabError):
            (repair if mend else catch_up)(study.folder)

    def labelled(self, study, label, *, withdrawn=False):
        """The enrolments that a study shows, or has withdrawn, under an ID."""
        registry = study.folder.registry()
        found = {kept.id for kept in registry.enrolments if kept.participant == label}
        for kept in registry.withdrawals if withdrawn else ():
            found |= {*kept.enrolments} if kept.participant == label else set()
        return found

    def people_labelled(self, study, label, **options):
        return {self.person[key] for key in self.labelled(study, label, **options)}

    @rule(which=pick, who=pick, video_only=either)
    def withdraw(self, which, who, video_only):
        study = self.study(which)
        self.open(which, mend=False)
        labels = {kept.participant for kept in study.folder.registry().enrolments}
        if not (label := one_of(labels, who)):
            return
        theirs, people = self.labelled(study, label), self.people_labelled(study, label)
        assert len(people) == 1, "two people have one ID"
        numbers = {number for number, keys in self.enrolments.items() if keys & theirs}
        (self.face_may_go if video_only else self.may_go).update(people)
        with self.acting("withdraw the video" if video_only else "withdraw", study):
            account = withdraw(study.folder, label, video_only=video_only)
        if video_only:
            study.faceless |= numbers
        else:
            study.gone |= theirs
        assert not account.failed
        places = tuple(f"{path}{os.sep}" for path in (study.path, *study.copies))
        for path, (_, good) in self.files().items():
            if good and good[1] in numbers and (good[0] == FACE_VIDEO or not video_only):
                if path.startswith(places):
                    assert any(str(Path(path).parent) in line for line in account.left), path
                elif "unplugged" in path and any(
                    copy.name in Path(path).parts for copy in study.copies
                ):
                    assert account.unreached
        self.export(which)

    @rule(which=pick, step=pick)
    def merge(self, which, step):
        study, other = self.study(which), self.study(which + 1 + step % (len(self.studies) - 1))
        if other is study:
            return
        for choice in map(self.studies.index, (study, other)):
            self.open(choice, mend=False)
        answers, groups = {}, []
        for one in (study, other):
            registry = one.folder.registry()
            groups += [self.labelled(one, kept.participant) for kept in registry.enrolments]
        touched = [other] * bool(study.gone | study.faceless | other.gone | other.faceless)
        with self.acting("merge", study, *touched):
            try:
                merge(other.folder, study.folder)
            except SharedIds as question:
                for shared in question.shared:
                    sides = [
                        self.labelled(one, shared.label, withdrawn=True) for one in (study, other)
                    ]
                    here, there = ({self.person[key] for key in side} for side in sides)
                    if here & there and len(here | there) > 1:
                        return  # the operator cannot tell, and cancels
                    answers[shared.key] = shared.label if here == there else shared.proposal
                    groups += [set().union(*sides)] * (
                        here == there and all(len(side) == 1 for side in sides)
                    )
                merge(other.folder, study.folder, answers)
        gone = study.gone | other.gone
        study.gone = other.gone = gone.union(*(group for group in groups if group & gone))
        study.faceless = other.faceless = study.faceless | other.faceless
        with self.acting("merge again", study, *touched):
            assert not merge(other.folder, study.folder).sessions
        self.export(which)

    @rule(which=pick, lost=either, apart=either)
    def restore(self, which, lost, apart):
        study = self.study(which)
        copies = [path for path in study.copies if (path / "study.toml").exists()]
        if not copies or (len(self.studies) > 3 and not lost):
            return
        new = replace(study, path=self.new_path(apart), copies=study.copies if lost else set())
        if lost:
            shutil.rmtree(study.path)
            self.studies.remove(study)
        else:  # one that has moved far, and not been opened since, cannot be told from a lost one
            self.open(which, mend=False)
        with self.acting("restore", new):
            restore(min(copies), new.path)
        self.studies.append(new)
        self.export(-1)

    @rule(which=pick)
    def export(self, which):
        study, self.output = self.study(which), []
        with self.acting("export", study):
            try:
                export_study(
                    study.folder, self.root / "out" / str(next(self.names)), ExportOptions()
                )
            except LabError as error:
                assert "no session to export" in error.cause
        for values, face in self.output:
            STEPS["sessions exported"] += 1
            number = int(values[0])
            assert list(values) == list(samples(number)) and number in self.enrolments, "damaged"
            assert face in (None, content(FACE_VIDEO, number)), "a damaged video is exported"
            assert not self.enrolments[number] & study.gone, "a withdrawn session is exported"
            assert not (face and number in study.faceless), "a withdrawn video is exported"


def search(sequences, start):
    chosen = settings(
        max_examples=sequences,
        stateful_step_count=12,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(start)(lambda: Lab()), settings=chosen)


def test_no_sequence_breaks_a_rule():
    search(10, 0)
    assert STEPS["sessions exported"]


if __name__ == "__main__":
    search(*map(int, sys.argv[1:]))
    print(dict(STEPS))
