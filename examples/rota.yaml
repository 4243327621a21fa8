# yaml-language-server: $schema=../docs/rota.schema.json
kind: project
name: examples
description: ETL and batch jobs that run with nothing else set up
definitions: [dags] # The folders channels, vendor-orders and worker are projects of their own.

vars:
  group: local
  db: sqlite:/tmp/rota-examples.db # A step's folder is thrown away, so what must last is elsewhere.

environments:
  prod:
    vars: {group: etl, db: "${{ secrets.DWH }}"}
