"""The papers' networks and the baselines, in torch."""
