"""The job: prepare, loop, record, stop and resume."""
