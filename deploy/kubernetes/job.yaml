# One full run on a cluster that the Dask operator makes for it and removes afterwards.
# Needs the secrets corpusvec-tls and corpusvec-s3: see docs/clusters.md.
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: corpusvec
spec:
  job:
    spec:
      <<: &pod
        automountServiceAccountToken: false
        securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
        volumes:
          - name: tls
            secret: {secretName: corpusvec-tls, defaultMode: 288}  # 0440
      restartPolicy: OnFailure  # a rerun resumes
      containers:
        - <<: &container
            image: corpusvec:0.1.0
            envFrom: [{secretRef: {name: corpusvec-s3}}]
            volumeMounts: [{name: tls, mountPath: /etc/dask-tls, readOnly: true}]
            securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          name: job
          args: [corpusvec, run, "s3://corpusvec/corpus", --out, "s3://corpusvec/corpus.zarr",
                 --scheduler, "tls://corpusvec-scheduler:8786"]
          resources: {requests: {cpu: "1", memory: 2Gi}, limits: {memory: 2Gi}}
  cluster:
    spec:
      scheduler:
        spec:
          <<: *pod
          containers:
            - <<: *container
              name: scheduler
              env: [{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]
              args: [dask, scheduler, --host, "$(POD_IP)", --port, "8786", --protocol, tls,
                     --no-dashboard, --dashboard-address, "127.0.0.1:0"]
              ports: [{name: tcp-comm, containerPort: 8786, protocol: TCP}]
              readinessProbe: {tcpSocket: {port: tcp-comm}}
              resources: {requests: {cpu: "1", memory: 2Gi}, limits: {memory: 2Gi}}
        service:
          type: ClusterIP
          selector: {dask.org/cluster-name: corpusvec, dask.org/component: scheduler}
          ports: [{name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP}]
      worker:
        replicas: 4
        spec:
          <<: *pod
          containers:
            - <<: *container
              name: worker
              args: [dask, worker, "tls://corpusvec-scheduler:8786", --nthreads, "2",
                     --memory-limit, 4GB, --no-dashboard, --dashboard-address, "127.0.0.1:0"]
              resources: {requests: {cpu: "2", memory: 4Gi}, limits: {memory: 4Gi}}
