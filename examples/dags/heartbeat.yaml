description: The smallest scheduled DAG
tags: [example]
schedule: {every: 10s, misfire: skip}
retention: 1h
steps:
  beat:
    group: ${{ vars.group }}
    run: echo "the slot is $ROTA_SCHEDULED_AT"
