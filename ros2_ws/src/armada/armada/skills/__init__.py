"""Controllers that steer a held item at 100 Hz, between a policy's steps. All are batched."""
