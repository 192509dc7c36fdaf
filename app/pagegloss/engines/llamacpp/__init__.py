"""The embedded engine: llama.cpp with continuous batching, in a child process."""

from pagegloss.engines.llamacpp.engine import EmbeddedEngine
from pagegloss.engines.llamacpp.protocol import Report

__all__ = ["EmbeddedEngine", "Report"]
