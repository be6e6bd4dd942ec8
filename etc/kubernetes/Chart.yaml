apiVersion: v2
name: berth
description: Places pods next to their volumes
type: application
version: 0.1.0
kubeVersion: ">=1.28.0-0"
