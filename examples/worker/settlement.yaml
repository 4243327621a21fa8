description: Reconcile payments in shards, on the Go worker in this folder
owner: finance
tags: [example, finance]
params:
  file: {default: payments.csv, description: "A file of the project, or an absolute path on the workers."}
  batch: {type: int, default: 1}
  pause: 1s

steps:
  reconcile:
    uses: payments.reconcile
    with: {file: "${{ params.file }}", batch: "${{ params.batch }}", pause: "${{ params.pause }}"}
    group: settlement
    shards: 6
    retry: 3 # The shards of a worker that dies go to another, with their checkpoints.

outputs:
  payments: ${{ sum(steps.reconcile.outputs.payments) }}
  cents: ${{ sum(steps.reconcile.outputs.cents) }}
  mismatches: ${{ sum(steps.reconcile.outputs.mismatches) }}
