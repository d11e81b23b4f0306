# From the repository's root: docker build -f deploy/Dockerfile -t corpusvec:0.1.0 .
FROM python:3.11-slim

COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY pipeline /source/pipeline
COPY storage /source/storage
COPY jobs /source/jobs
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source

# Every scheduler and worker from this image refuses a peer without a certificate.
COPY deploy/dask.yaml /etc/dask/dask.yaml

RUN useradd --uid 10001 --create-home corpusvec
USER 10001
WORKDIR /home/corpusvec
ENV NUMBA_CACHE_DIR=/tmp/numba
CMD ["corpusvec", "--help"]
