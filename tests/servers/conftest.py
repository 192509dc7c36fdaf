import pytest

from pagegloss.processing import asking


@pytest.fixture(autouse=True)
def _quick_backoff(monkeypatch):
    monkeypatch.setattr(asking, "LONGEST_BACKOFF_S", 0.01)
