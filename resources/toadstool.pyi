# Type checkers read an installed single module only through a stub package: this, in the wheel.
from analysis.session import Session as Session
from analysis.study import Study as Study
from analysis.study import open_study as open_study
from protocol.errors import LabError as LabError

open_session = Session.open
