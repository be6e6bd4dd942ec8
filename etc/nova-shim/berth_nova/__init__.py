"""Lets an unpatched nova-scheduler ask Berth. Berth's docs/nova-shim.md is the manual."""
