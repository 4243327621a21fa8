description: Load the orders that are new since the last run into a warehouse, and check it
owner: data-eng
tags: [example, etl]
params:
  db: {default: "sqlite:warehouse.db", separates: true, description: "The warehouse. For a real one, use a secret in place of this parameter."}
  orders: {default: data/orders.csv, separates: false} # Whichever file they come from, the orders share one watermark.
schedule: {cron: "0 2 * * *", timezone: Europe/Paris}
defaults: {timeout: 30m}

steps:
  schema:
    uses: sql
    with:
      db: ${{ params.db }}
      query: |
        CREATE TABLE IF NOT EXISTS orders (
          id BIGINT PRIMARY KEY, day TEXT NOT NULL, customer TEXT NOT NULL, cents BIGINT NOT NULL);
        CREATE TABLE IF NOT EXISTS sales (day TEXT, country TEXT, cents BIGINT, PRIMARY KEY (day, country));

  customers:
    needs: schema
    uses: copy
    with:
      from: {file: data/customers.csv}
      to: {db: "${{ params.db }}", table: customers}
      mode: replace

  stage:
    needs: customers
    uses: copy
    with:
      from: {file: "${{ params.orders }}"}
      to: {db: "${{ params.db }}", table: staged_orders}
      types: {id: int, day: text, customer: text, cents: int}
      mode: replace

  quality:
    needs: stage
    uses: sql
    with:
      db: ${{ params.db }}
      query: SELECT count(*) AS unknown_customers FROM staged_orders WHERE customer NOT IN (SELECT code FROM customers)
      expect: {unknown_customers: 0}

  load:
    description: One transaction that is safe to repeat
    needs: quality
    uses: sql
    retry: {attempts: 3, delay: 10s}
    with:
      db: ${{ params.db }}
      args: {watermark: "${{ run.last_outputs.watermark ?? 0 }}"}
      query: |
        INSERT INTO orders SELECT id, day, customer, cents FROM staged_orders WHERE id > :watermark ON CONFLICT DO NOTHING;
        DELETE FROM sales;
        INSERT INTO sales SELECT day, country, sum(cents) FROM orders JOIN customers ON code = customer GROUP BY day, country;
        SELECT coalesce(max(id), 0) AS watermark, count(*) AS orders, sum(cents) AS cents FROM orders;

outputs:
  watermark: ${{ steps.load.outputs.row.watermark }}
  orders: ${{ steps.load.outputs.row.orders }}
  cents: ${{ steps.load.outputs.row.cents }}
