description: Total the precipitation of each year in a CSV file
owner: data-eng
tags: [example, etl]
params:
  csv:
    default: data/weather.csv
    description: A file with the columns date and precipitation. A relative path starts at the project's root.
schedule: "* * * * *"
timeout: 10m
defaults: {group: "${{ vars.group }}"}

steps:
  check:
    description: Read the file however it was saved, and refuse a bad date or number by its line
    uses: copy
    with:
      from: {file: "${{ params.csv }}"}
      to: {db: "sqlite:weather.db", table: days}
      types: {date: date, precipitation: decimal}
    produces: [weather.db] # The steps after it find this, on whichever worker they run.

  split:
    needs: check
    uses: sql
    with:
      db: sqlite:weather.db
      query: SELECT DISTINCT substr(date, 1, 4) AS year FROM days ORDER BY year
      expect: {row_count: "> 0"}

  total:
    needs: split
    for_each: "${{ map(steps.split.outputs.rows, #.year) }}"
    uses: sql
    with:
      db: sqlite:weather.db
      query: >
        SELECT :year AS year, count(*) AS days, printf('%.1f', total(precipitation)) AS precipitation
        FROM days WHERE substr(date, 1, 4) = :year
      args: {year: "${{ item }}"}

  merge:
    needs: total
    env:
      LINES: "${{ join(map(steps.total.outputs.row, #.year + ' ' + #.precipitation), ',') }}"
      DAYS: "${{ sum(steps.total.outputs.row, #.days) }}"
    run: |
      echo "totals=$LINES" >> "$ROTA_OUTPUT"
      echo "days=$DAYS" >> "$ROTA_OUTPUT"

  report:
    needs: merge
    env:
      TOTALS: ${{ steps.merge.outputs.totals }}
      DAYS: ${{ steps.merge.outputs.days }}
    run: |
      echo "Precipitation over $DAYS days"
      tr , '\n' <<< "$TOTALS" | tee totals.txt
    produces: [totals.txt]

outputs:
  totals: ${{ steps.merge.outputs.totals }}
