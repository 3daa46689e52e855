# A local S3 with the bucket "lake". After `docker compose up -d`:
#
#   export AWS_ENDPOINT_URL=http://127.0.0.1:9000 AWS_ACCESS_KEY_ID=onceberg AWS_SECRET_ACCESS_KEY=onceberg-secret
#   onceberg write s3://lake/orders --date 2026-10-05 orders.csv
services:
  minio:
    image: ${MINIO_IMAGE:-quay.io/minio/minio:RELEASE.2025-01-20T14-49-07Z}
    # MinIO takes each folder in its data folder for a bucket.
    entrypoint: ["sh", "-c", "mkdir -p /data/lake && exec minio server /data"]
    environment:
      MINIO_ROOT_USER: onceberg
      MINIO_ROOT_PASSWORD: onceberg-secret
      MINIO_UPDATE: "off"
      MINIO_BROWSER: "off"
    ports:
      - "127.0.0.1:9000:9000"
    volumes:
      - lake:/data

volumes:
  lake:
