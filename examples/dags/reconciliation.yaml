description: Compare the ledger with the bank's statement, and post the difference once someone agrees
owner: finance
tags: [example, finance]
schedule:
  cron: "30 18 * * *"
  timezone: Europe/Paris
  calendar: bank-days # Monday's run covers the weekend.
defaults: {group: "${{ vars.group }}"}

steps:
  fetch:
    for_each: [ledger, statement]
    max_parallel: 1
    uses: copy
    with:
      from: {file: "data/${{ item }}.csv"}
      to: {db: "${{ vars.db }}", table: "${{ item }}"}
      types: {account: int, cents: int}
      mode: replace

  compare:
    needs: fetch
    shards: 4
    uses: sql
    with:
      db: ${{ vars.db }}
      args: {shard: "${{ shard.index }}", shards: "${{ shard.total }}"}
      query: |
        SELECT count(*) AS accounts, coalesce(sum(gap), 0) AS cents FROM (
          SELECT account, sum(cents) AS gap
          FROM (SELECT account, cents FROM statement UNION ALL SELECT account, -cents FROM ledger) AS entries
          WHERE account % :shards = :shard GROUP BY account) AS gaps
        WHERE gap <> 0

  sign_off:
    needs: compare
    if: "${{ sum(steps.compare.outputs.row, #.accounts) > 0 }}"
    approve:
      message: >
        ${{ sum(steps.compare.outputs.row, #.accounts) }} accounts differ,
        by ${{ sum(steps.compare.outputs.row, #.cents) }} cents in all. Post the adjustment?
      expires: 12h

  post:
    needs: sign_off
    uses: sql
    with:
      db: ${{ vars.db }}
      args:
        day: ${{ run.date }}
        cents: "${{ sum(steps.compare.outputs.row, #.cents) }}"
        approver: ${{ steps.sign_off.outputs.by }}
      query: |
        CREATE TABLE IF NOT EXISTS adjustments (day TEXT PRIMARY KEY, cents BIGINT, approver TEXT);
        INSERT INTO adjustments VALUES (:day, :cents, :approver) ON CONFLICT DO NOTHING;

outputs:
  difference: "${{ sum(steps.compare.outputs.row, #.cents) }}"
