"""The study desk in a browser: thin screens over the same API that a Python user calls."""
