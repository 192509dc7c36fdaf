"""The doctor."""


def show() -> None:
    pass
