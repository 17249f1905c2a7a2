"""The Recordings tab: list, import, review, annotate, verify, report, export and withdraw."""
