package kubernetes

import (
	"fmt"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// InCluster, in place of a kubeconfig's path, stands for the pod's own service account.
const InCluster = "in-cluster"

// Connect returns a JSON client for a kubeconfig's current context. It calls nothing.
func Connect(kubeconfig string) (*rest.RESTClient, error) {
	config, err := loadConfig(kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", kubeconfig, err)
	}
	config = dynamic.ConfigFor(config)
	config.UserAgent, config.AcceptContentTypes = "berth", "application/json"
	config.QPS, config.Burst = 200, 400
	return rest.UnversionedRESTClientFor(config)
}

func loadConfig(kubeconfig string) (*rest.Config, error) {
	if kubeconfig == InCluster {
		return rest.InClusterConfig()
	}
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err != nil {
		return nil, err
	}
	return clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
}
