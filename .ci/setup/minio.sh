# The S3 tests start their own MinIO on loopback.
[ -x "$LABBOOK_TOOLS/minio/bin/minio" ] || micromamba create -y -q -p "$LABBOOK_TOOLS/minio" -c conda-forge minio-server
export LABBOOK_MINIO="$LABBOOK_TOOLS/minio/bin/minio"
