"""Off-policy learners for any Gymnasium environment with continuous actions."""
