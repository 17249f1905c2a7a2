# Type checkers read an installed single module only through a stub package: this, in the wheel.
from analysis.learning.notebook import affect_dataset as affect_dataset
from analysis.learning.notebook import affect_predictions as affect_predictions
from analysis.learning.notebook import make_env as make_env
from analysis.session import Session as Session
from analysis.study import Study as Study
from analysis.study import open_study as open_study
from protocol.errors import LabError as LabError

open_session = Session.open
