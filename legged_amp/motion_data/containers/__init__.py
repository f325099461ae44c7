"""The kinds of file that formats are built on: tables, JSON, numpy archives and pickles. All limits are here."""
