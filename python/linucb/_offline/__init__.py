"""Judging a policy on another policy's log."""
