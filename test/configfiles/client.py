"""Logs in as the openstack client does, for each case, and reports what it would call and how."""

import importlib
import json
import os
import sys
from typing import Any

from openstack.config import loader
from openstackclient import shell
from osc_lib.cli import client_config

SERVICES = {
    "compute": "compute",
    "placement": "placement",
    "volume": "block-storage",
    "image": "image",
    "network": "network",
}


def load() -> Any:
    """Takes the steps of OpenStackShell.initialize_app, short of loading the commands."""
    importlib.reload(loader)  # It works out its search path on import.
    importlib.reload(client_config)
    app = shell.OpenStackShell()
    app.options, _ = app.parser.parse_known_args([])
    app._final_defaults()
    defaults = {"interface": "public", "auth_type": app._auth_type}
    config = client_config.OSC_Config(override_defaults=defaults)
    return config.get_one(cloud=app.options.cloud, argparse=app.options)


def meaning() -> dict[str, Any]:
    cloud = load()
    access = cloud.get_auth().get_access(cloud.get_session())
    endpoints = {}
    for name, kind in SERVICES.items():
        override = (cloud.get_endpoint(kind) or "") % {"project_id": access.project_id}
        endpoints[name] = override or access.service_catalog.url_for(
            service_type=cloud.get_service_type(kind),
            service_name=cloud.get_service_name(kind),
            interface=cloud.get_interface(kind),
            region_name=cloud.get_region_name(kind),
        )
    verify, cert = cloud.get_requests_verify_args()
    return {
        "Token": access.auth_token,
        "Endpoints": endpoints,
        "Insecure": not verify,
        "OwnCA": isinstance(verify, str),
        "Certificate": bool(cert),
    }


def answer(case: dict[str, Any]) -> dict[str, Any]:
    os.chdir(case["Dir"])
    os.environ.clear()
    os.environ.update(case["Variables"])
    try:
        return meaning()
    except Exception as refusal:
        return {"Refusal": repr(refusal)}


json.dump([answer(case) for case in json.load(sys.stdin)], sys.stdout)
