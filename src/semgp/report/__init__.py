"""Self-contained HTML pages, and the figures on them."""

from semgp.report.model_page import write_report

__all__ = ["write_report"]
