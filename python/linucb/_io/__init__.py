"""Saved files: dicts and arrays on disk, with no knowledge of the classes that they describe."""
