# A scheduler, workers and an S3 server on a private network. No port is published.
# docs/clusters.md has the commands.
name: corpusvec

x-node: &node
  image: corpusvec:0.1.0
  build: {context: .., dockerfile: deploy/Dockerfile}
  environment:
    AWS_ACCESS_KEY_ID: corpusvec
    AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?choose a secret for the S3 server}
    AWS_ENDPOINT_URL: http://s3:9000
  secrets:
    - {source: ca, target: /etc/dask-tls/ca.crt}
    - {source: certificate, target: /etc/dask-tls/tls.crt}
    - {source: key, target: /etc/dask-tls/tls.key}
  cap_drop: [ALL]

services:
  s3:
    image: quay.io/minio/minio:RELEASE.2025-04-22T22-12-26Z
    entrypoint: [sh, -c, "mkdir -p /data/corpusvec && exec minio server /data"]
    environment:
      MINIO_ROOT_USER: corpusvec
      MINIO_ROOT_PASSWORD: ${S3_SECRET:?choose a secret for the S3 server}
      MINIO_BROWSER: "off"
    volumes: ["stores:/data"]

  scheduler:
    <<: *node
    command: [dask, scheduler, --host, scheduler, --port, "8786", --protocol, tls,
              --no-dashboard, --dashboard-address, "127.0.0.1:0"]

  worker:
    <<: *node
    command: [dask, worker, "tls://scheduler:8786", --nthreads, "1", --memory-limit, 2GB,
              --no-dashboard, --dashboard-address, "127.0.0.1:0"]
    volumes: &corpus ["${CORPUS:?name the folder that holds the corpus}:/corpus:ro"]
    depends_on: [scheduler, s3]
    deploy: {replicas: 2}
    restart: unless-stopped

  job:
    <<: *node
    profiles: [job]
    command: [corpusvec, run, /corpus, --out, "s3://corpusvec/corpus.zarr",
              --scheduler, "tls://scheduler:8786"]
    volumes: *corpus
    depends_on: [worker]

volumes:
  stores:

networks:
  default: {internal: true}

secrets:
  ca: {file: tls/ca.crt}
  certificate: {file: tls/tls.crt}
  key: {file: tls/tls.key}
