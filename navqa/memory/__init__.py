"""Narrative memory: clips, descriptions, slots and the index."""
