"""Keystone and Placement as gunicorn application factories."""

import sys

del sys.argv[1:]  # Both would otherwise parse gunicorn's arguments as their own.


def keystone() -> object:
    from keystone.server import wsgi
    return wsgi.initialize_public_application()


def placement() -> object:
    from placement import wsgi
    return wsgi.init_application()
