"""What the stations add to the simulation. All are batched, for the trainer too."""
