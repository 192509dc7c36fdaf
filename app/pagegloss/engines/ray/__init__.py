"""The embedded engine as Ray Serve replicas. Ray itself is imported only once a page needs a model."""

from pagegloss.engines.ray.engine import RayEngine

__all__ = ["RayEngine"]
