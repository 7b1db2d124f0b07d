"""Writes Thumb-2 functions from Python: unlimited registers, lazy pointers, counted loops."""
