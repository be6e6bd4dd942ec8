package boot

import (
	"maps"

	"github.com/berth/berth/internal/openstack"
)

// checkVersion refuses what Nova refuses at the caller's microversion but would
// accept once the request is upgraded to 2.74.
func checkVersion(server fields, version openstack.Microversion) {
	if version >= sinceHost {
		return
	}
	only := func(f fields, key string, allowed bool) {
		if f.has(key) && !allowed {
			f.fail(key, "is not allowed at microversion %s", version)
		}
	}
	only(server, "description", version >= sinceDescription)
	only(server, "tags", version >= sinceServerTags)
	only(server, "personality", version < sinceNoFiles)
	only(server, "trusted_image_certificates", version >= sinceCertificate)
	for _, mapping := range server.objects(devicesKey) {
		only(mapping, "tag", version == sinceDeviceTags || version >= sinceTagsAgain)
		only(mapping, "volume_type", version >= sinceVolumeType)
	}

	if version >= sinceNetworks && !server.has("networks") {
		server.fail("networks", "is required at microversion %s", version)
	}
	if _, word := server.values["networks"].(string); word && version >= sinceNetworks {
		return
	}
	for _, network := range server.objects("networks") {
		only(network, "tag", version >= sinceDeviceTags && version < sinceNetworks || version >= sinceTagsAgain)
	}
}

// upgrade returns the server as it must be written at 2.74 to keep its meaning.
// The request must inject no files.
func upgrade(server object, from openstack.Microversion) object {
	upgraded := maps.Clone(server)
	if from < sinceDescription {
		upgraded["description"] = server["name"]
	}
	if from < sinceNoFiles {
		delete(upgraded, "personality")
	}
	if from < sinceNetworks {
		// An empty list, not "auto", which would have Neutron build a network.
		given, _ := server["networks"].([]any)
		networks := make([]any, len(given))
		for i, item := range given {
			network := maps.Clone(item.(object))
			_, named := network["uuid"].(string)
			if port, _ := network["port"].(string); port != "" && named {
				delete(network, "uuid") // Ignored beside a port, and now checked.
			}
			networks[i] = network
		}
		upgraded["networks"] = networks
	}
	return upgraded
}
