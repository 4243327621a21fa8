description: Load the orders that are new since the last run into a warehouse, and check it
owner: data-eng
tags: [example, etl]
params:
  orders: {default: data/orders.csv, separates: false} # Whichever file they come from, the orders share one watermark.
schedule: {cron: "0 2 * * *", timezone: Europe/Paris}
defaults: {group: "${{ vars.group }}", timeout: 30m}

steps:
  schema:
    uses: sql
    with:
      db: ${{ vars.db }}
      file: sql/warehouse_schema.sql

  customers:
    needs: schema
    uses: copy
    with:
      from: {file: data/customers.csv}
      to: {db: "${{ vars.db }}", table: customers}
      mode: replace

  stage:
    needs: customers
    uses: copy
    with:
      from: {file: "${{ params.orders }}"}
      to: {db: "${{ vars.db }}", table: staged_orders}
      types: {id: int, day: text, customer: text, cents: int}
      mode: replace

  quality:
    needs: stage
    uses: sql
    with:
      db: ${{ vars.db }}
      query: SELECT count(*) AS unknown_customers FROM staged_orders WHERE customer NOT IN (SELECT code FROM customers)
      expect: {unknown_customers: 0}

  load:
    description: One transaction that is safe to repeat
    needs: quality
    uses: sql
    retry: {attempts: 3, delay: 10s}
    with:
      db: ${{ vars.db }}
      args: {watermark: "${{ run.last_outputs.watermark ?? 0 }}"}
      file: sql/warehouse_load.sql

outputs:
  watermark: ${{ steps.load.outputs.row.watermark }}
  orders: ${{ steps.load.outputs.row.orders }}
  cents: ${{ steps.load.outputs.row.cents }}
