"""Finding, reading and writing a project's files, without a byte changed that no rule asked for."""
