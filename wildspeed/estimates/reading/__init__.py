"""Surveys from tables, folders and packages."""
