"""Now in `sampling`."""

from analysis.signals.sampling import numbers_only as numbers_only
from analysis.signals.sampling import unbroken_stretches as unbroken_stretches
