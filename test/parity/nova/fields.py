"""Writes, by where they go, the fields that Nova takes in a boot at any microversion."""

import collections
import json
import sys

from nova.api.openstack.compute.schemas import servers

fields: dict[str, set[str]] = collections.defaultdict(set)
for name, schema in vars(servers).items():
    if name.lower().partition("_v")[0] in ("create", "base_create") and isinstance(schema, dict):
        for field, rule in schema["properties"]["server"]["properties"].items():
            fields["server"].add(field)
            for form in rule.get("oneOf", [rule]):
                if field != "personality" and (inner := form.get("items", {}).get("properties")):
                    fields[field].update(inner)
json.dump({place: sorted(names) for place, names in fields.items()}, sys.stdout)
