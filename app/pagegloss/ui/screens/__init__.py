"""One module for each screen; each has a `show()`."""
