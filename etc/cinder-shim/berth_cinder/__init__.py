"""Lets cinder-scheduler ask Berth where to place a volume. See docs/cinder-shim.md."""
