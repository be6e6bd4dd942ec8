# One Berth, whose store ends with its pod. The chart in this folder has replicas and a durable store.
# docs/kubernetes-install.md says how to make the image and the three secrets.
apiVersion: apps/v1
kind: Deployment
metadata: {name: berth, namespace: berth-system}
spec:
  # Two at once would not see each other's holds, unless they share an etcd.
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: berth}}
  template:
    metadata: {labels: {app: berth}}
    spec:
      serviceAccountName: berth
      enableServiceLinks: false # Berth would warn of BERTH_PORT and the like.
      priorityClassName: system-cluster-critical
      securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: berth
          image: berth
          args: [serve, --config, /etc/berth/config/berth-config.yaml]
          env:
            - name: BERTH_SERVER_TOKEN
              valueFrom: {secretKeyRef: {name: berth-token, key: token}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: BERTH_SOURCE_OWN_POD, value: $(POD_NAMESPACE)/$(POD_NAME)}
            - {name: GOMEMLIMIT, value: 900MiB}
          ports: [{name: https, containerPort: 8780}]
          livenessProbe: {httpGet: {scheme: HTTPS, port: https, path: /healthz}}
          # Not /readyz: pods without volumes are passed even while the host state is stale.
          readinessProbe: {httpGet: {scheme: HTTPS, port: https, path: /healthz}}
          resources: {requests: {cpu: 100m, memory: 128Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: config, mountPath: /etc/berth/config, readOnly: true}
            - {name: tls, mountPath: /etc/berth/tls, readOnly: true}
            - {name: data, mountPath: /var/lib/berth}
      volumes:
        - {name: config, configMap: {name: berth}}
        - {name: tls, secret: {secretName: berth-tls}}
        # Holds outlive a restart of the container. To keep them when the pod is replaced, use a claim.
        - {name: data, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata: {name: berth, namespace: berth-system}
spec:
  selector: {app: berth}
  ports: [{name: https, port: 8780}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: berth-scheduler, namespace: berth-system}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: berth-scheduler}}
  template:
    metadata: {labels: {app: berth-scheduler}}
    spec:
      serviceAccountName: berth-scheduler
      priorityClassName: system-cluster-critical
      securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: kube-scheduler
          image: kube-scheduler
          command: [kube-scheduler, --config=/etc/berth/config/scheduler-config.yaml, --secure-port=0]
          resources: {requests: {cpu: 100m, memory: 128Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: config, mountPath: /etc/berth/config, readOnly: true}
            - {name: tls, mountPath: /etc/berth/tls, readOnly: true}
      volumes:
        - {name: config, configMap: {name: berth-scheduler}}
        - {name: tls, secret: {secretName: berth-scheduler-tls}}
