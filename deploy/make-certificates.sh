#!/bin/sh
# Usage: make-certificates.sh FOLDER
# Writes one identity for all members of a cluster. Whoever holds tls.key can run code on it.
set -eu
umask 077
mkdir "$1"
cd "$1"
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 825 \
    -subj /CN=corpusvec -keyout tls.key -out tls.crt
cp tls.crt ca.crt
# The folder keeps other users out; a container's user reads the files through their own mounts.
chmod 644 ca.crt tls.crt tls.key
