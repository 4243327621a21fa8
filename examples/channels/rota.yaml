kind: project
name: channels
description: One channel of each sort. Keep those that you need, and set their secrets
