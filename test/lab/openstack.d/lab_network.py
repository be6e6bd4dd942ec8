"""An ML2 mechanism driver that binds every port on any host, without agents."""

from neutron_lib.plugins.ml2 import api


class Driver(api.MechanismDriver):
    connectivity = "l2"

    def initialize(self) -> None:
        pass

    def bind_port(self, context: api.PortContext) -> None:
        segment = context.segments_to_bind[0]
        context.set_binding(segment["id"], "tap", {}, status="ACTIVE")
