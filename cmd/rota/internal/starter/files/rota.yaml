# yaml-language-server: $schema=rota.schema.json
kind: project
name: PROJECT_NAME
definitions: [dags] # All other files are shipped, less what .gitignore and .rotaignore name.

vars:
  group: local # The server's own worker.
  db: sqlite:/tmp/rota-PROJECT_NAME.db
  totals: dev_totals

environments:
  prod:
    vars:
      group: etl
      db: ${{ secrets.DWH }}
      totals: totals
