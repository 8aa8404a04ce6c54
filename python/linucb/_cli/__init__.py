"""The `linucb` command."""
