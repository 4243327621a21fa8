# yaml-language-server: $schema=../rota.schema.json
description: Export a day's orders, and load them
schedule: {cron: "0 2 * * *", timezone: UTC}
defaults:
  group: ${{ vars.group }}
  retry: {attempts: 3, delay: 1s, backoff: 10} # Both steps are safe to repeat.

steps:
  export:
    run: scripts/export.sh "$ROTA_DATE" > orders.csv
    produces: [orders.csv]

  load:
    needs: export # So it finds orders.csv, on whichever worker it runs.
    uses: copy
    with:
      from: {file: orders.csv}
      to: {db: "${{ vars.db }}", table: orders}
      types: {day: date, cents: int}
      mode: replace
      where: day = :day
      args: {day: "${{ run.date }}"}
