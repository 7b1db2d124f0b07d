"""Writes Thumb-2 functions from Python, with virtual registers, pointers and counted loops."""
