"""llama-server, Ollama, LM Studio, vLLM and hosted APIs, through the OpenAI protocol."""

from pagegloss.engines.server.endpoint import remote_host
from pagegloss.engines.server.engine import ServerEngine

__all__ = ["ServerEngine", "remote_host"]
