source:
  kubeconfig: in-cluster
server:
  listen: 0.0.0.0:8780
  tls_cert_file: /etc/berth/tls/tls.crt
  tls_key_file: /etc/berth/tls/tls.key
extender:
  client_ca_file: /etc/berth/tls/ca.crt
  client_names: [berth-scheduler]
store:
  data_dir: /var/lib/berth
claims:
  ttl: 10m # kube-scheduler waits this long for a new volume.
