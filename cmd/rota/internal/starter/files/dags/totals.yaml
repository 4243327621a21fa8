# yaml-language-server: $schema=../rota.schema.json
description: Total a day's orders by country
after: [orders]
defaults:
  group: ${{ vars.group }}
  retry: {attempts: 3, delay: 1s, backoff: 10}

steps:
  total:
    uses: sql
    with:
      db: ${{ vars.db }}
      file: sql/totals.sql
      identifiers: {totals: "${{ vars.totals }}"}
      args: {day: "${{ run.date }}"}

outputs:
  cents: ${{ steps.total.outputs.value }}
