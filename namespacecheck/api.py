"""The Python API: snapshot → findings → forecast. Only these names are kept stable."""

from namespacecheck.analysis.forecast import Forecast, forecast
from namespacecheck.analysis.losses import Sign, signs_of_loss
from namespacecheck.analysis.rules import Finding, check
from namespacecheck.analysis.snapshot import Gap, Snapshot
from namespacecheck.cluster.live import scan_all, scan_faros
from namespacecheck.dumps import read_dumps
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import connect
from namespacecheck.objects import ObjectId

__all__ = [
    "CannotTell",
    "Finding",
    "Forecast",
    "Gap",
    "ObjectId",
    "Sign",
    "Snapshot",
    "check",
    "connect",
    "forecast",
    "read_dumps",
    "scan_all",
    "scan_faros",
    "signs_of_loss",
]
