"""Curating a whole archive: renamed copies, a table to review, a report and an audit log."""

from .reverse import reverse_archive
from .run import curate_archive
from .summary import Summary

__all__ = ["Summary", "curate_archive", "reverse_archive"]
