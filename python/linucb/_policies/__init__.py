"""The public policies, and the kinds of arms that they take."""
