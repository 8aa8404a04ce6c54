"""Simulated bandits, and studies of policies on them."""
