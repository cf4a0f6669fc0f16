"""A run as one HTML page that fetches nothing and runs no script."""

from islands.outputs.report.page import write_report

__all__ = ["write_report"]
