"""The base of the shapes in which a member's numerous objects are decoded."""

from msgspec import Struct


class Part(Struct, rename="camel", omit_defaults=True, gc=False):
    """The decoder skips every field that is not named, which is most of an object."""
