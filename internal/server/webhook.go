package server

import (
	"fmt"

	"github.com/berth/berth/api/webhook"
)

// addWebhook serves the API server's admission calls. Any replica answers them, from its own view of the cluster.
func addWebhook(s *service) error {
	const key = "webhook.scheduler_name"
	switch name := s.config.Webhook.SchedulerName; {
	case name == "":
	case s.kubernetes == nil || s.config.Server.TLSCertFile == "":
		return BadInput(fmt.Errorf(
			"%s: %s needs source.kubeconfig, and server.tls_cert_file, as Kubernetes calls only https",
			s.config.Origin(key), key))
	default:
		webhook.Webhook{SchedulerName: name, Follows: s.kubernetes.Follows}.Mount(s.routes.Public)
	}
	return nil
}
