"""A small stand-in for Karmada's controllers, for machines that do not have Karmada."""

from .controller import StandIn

__all__ = ["StandIn"]
