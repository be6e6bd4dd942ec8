"""Keystone and Placement as gunicorn application factories."""

import gc
import sys

gc.set_threshold(100_000, 20, 100)  # As in the other services' launchers.
del sys.argv[1:]  # Both would otherwise parse gunicorn's arguments as their own.


def keystone() -> object:
    from keystone.server import wsgi
    return wsgi.initialize_public_application()


def placement() -> object:
    from placement import wsgi
    return wsgi.init_application()
