# yaml-language-server: $schema=../../docs/rota.schema.json
kind: project
name: vendor
description: A vendor's daily delivery, from their server into a warehouse

# To try it with folders in place of servers:
#   mkdir -p /tmp/rota-vendor/out && cp examples/vendor-orders/*.zip /tmp/rota-vendor/out
#   rota run examples/vendor-orders/orders.yaml --date 2027-01-04
vars:
  inbox: /tmp/rota-vendor/out
  password: ""
  host_key: ""
  archive: /tmp/rota-vendor/archive
  db: sqlite:/tmp/rota-vendor/warehouse.db
  stable_for: 2s
  group: local

environments:
  prod:
    vars:
      inbox: sftp://acme@sftp.example.com/out
      password: ${{ secrets.VENDOR_PASSWORD }}
      host_key: SHA256:Vf2nU3k1b7Qm0sYxJ8dLw5eRtA9cZhP4gKoN6iEuXyM # Ask the vendor for theirs.
      archive: s3://acme-archive/orders # Written with the workers' own AWS credentials.
      db: ${{ secrets.DWH }}
      stable_for: 1m
      group: etl
