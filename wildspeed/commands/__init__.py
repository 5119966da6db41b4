"""Subcommands of the library. Each imports its work only when run, so help is instant."""
