# The nightly update. It costs what changed, so one pod with its own loopback workers is enough.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: corpusvec-nightly
spec:
  schedule: "30 2 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true, runAsUser: 10001}
          containers:
            - name: update
              image: corpusvec:0.1.0
              args: [corpusvec, update, "s3://corpusvec/corpus.zarr", "s3://corpusvec/corpus",
                     --workers, "2", --memory-limit, 2GB, --json]
              envFrom: [{secretRef: {name: corpusvec-s3}}]
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
              resources: {requests: {cpu: "2", memory: 6Gi}, limits: {memory: 6Gi}}
