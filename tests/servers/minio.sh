# shellcheck shell=bash
# MinIO, an S3 server, with one empty bucket. Exports MRFLOW_TEST_S3 and the AWS variables.

install_minio() {
    micromamba create --yes --quiet --prefix "$1" --override-channels --channel conda-forge minio-server
}

start_minio() {
    local address
    address=127.0.0.1:$(free_port)
    unset "${!AWS_@}"
    export AWS_ACCESS_KEY_ID=mrflow-test-key AWS_SECRET_ACCESS_KEY=mrflow-test-secret
    export AWS_ENDPOINT_URL=http://$address MRFLOW_TEST_S3=s3://test
    # A folder in its data folder is a bucket.
    mkdir -p "$MRFLOW_SERVERS/minio/test"
    launch minio env MINIO_UPDATE=off MINIO_BROWSER=off \
        MINIO_ROOT_USER="$AWS_ACCESS_KEY_ID" MINIO_ROOT_PASSWORD="$AWS_SECRET_ACCESS_KEY" \
        "$1/bin/minio" server --address "$address" --certs-dir "$MRFLOW_SERVERS/certs" "$MRFLOW_SERVERS/minio"
    wait_for minio "API: http://$address"
}
