"""Advice policies, one idea a file."""
