# Mutual TLS between client, scheduler and workers. make-certificates.sh writes the three files.
distributed:
  comm:
    default-scheme: tls
    require-encryption: true
    tls:
      ca-file: /etc/dask-tls/ca.crt
      scheduler: &identity
        cert: /etc/dask-tls/tls.crt
        key: /etc/dask-tls/tls.key
      worker: *identity
      client: *identity
  # Dask's HTTP pages have no authentication.
  scheduler:
    http:
      routes: []
  worker:
    http:
      routes: []
