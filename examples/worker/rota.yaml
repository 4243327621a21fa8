kind: project
name: settlement
description: A DAG for the Go worker in this folder, with the file that it reads
