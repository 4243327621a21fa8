version: "2"

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, forbidigo, nilnesserr, rowserrcheck, unconvert, usestdlibvars]
  settings:
    # What each folder may not know of. docs/architecture.md gives the reasons.
    depguard:
      rules:
        dag:
          files: ["${base-path}/dag/**", "!$test"]
          deny:
            - {pkg: go.temporal.io, desc: dag knows nothing of Temporal}
            - {pkg: database/sql, desc: dag knows nothing of SQL}
            - {pkg: github.com/rota/rota/internal/store, desc: dag knows nothing of SQL}
            - {pkg: net/http, desc: dag knows nothing of HTTP}
        scheduler:
          files: ["${base-path}/scheduler/**", "!$test"]
          deny:
            - {pkg: net/http, desc: the scheduler knows nothing of HTTP}
            - {pkg: go.temporal.io, desc: the scheduler knows nothing of how steps run}
            - {pkg: github.com/rota/rota/internal/temporal, desc: the scheduler knows nothing of how steps run}
            - {pkg: github.com/rota/rota/activities, desc: the scheduler knows nothing of how steps run}
            - {pkg: github.com/rota/rota/workflows, desc: the scheduler knows nothing of how steps run}
            - {pkg: github.com/rota/rota/internal/runs, desc: the scheduler knows nothing of how steps run}
            - {pkg: github.com/rota/rota/internal/placement, desc: the scheduler knows nothing of how steps run}
            - {pkg: github.com/rota/rota/internal/worker, desc: the scheduler knows nothing of how steps run}
        workflows:
          files: ["${base-path}/workflows/**", "!$test"]
          deny:
            - {pkg: database/sql, desc: workflows reach the store only through activities}
            - {pkg: github.com/rota/rota/internal/store, desc: workflows reach the store only through activities}
            - {pkg: github.com/rota/rota/internal/runs, desc: workflows reach the store only through activities}
            - {pkg: github.com/rota/rota/internal/placement, desc: workflows reach the store only through activities}
            - {pkg: github.com/rota/rota/scheduler, desc: workflows reach the store only through activities}
            - {pkg: net/http, desc: workflows know nothing of HTTP}
            - {pkg: math/rand, desc: workflows are deterministic}
            - {pkg: crypto/rand, desc: workflows are deterministic}
            - {pkg: os, desc: workflows are deterministic}
        runs:
          files: ["${base-path}/internal/runs/**", "!$test"]
          deny:
            - {pkg: go.temporal.io, desc: runs reaches Temporal only through workflows}
            - {pkg: github.com/rota/rota/internal/temporal, desc: runs reaches Temporal only through workflows}
            - {pkg: github.com/rota/rota/server, desc: runs knows nothing of who calls it}
            - {pkg: github.com/rota/rota/internal/worker, desc: runs knows nothing of who calls it}
        placement:
          files: ["${base-path}/internal/placement/**", "!$test"]
          deny:
            - {pkg: go.temporal.io, desc: placement knows nothing of Temporal}
            - {pkg: github.com/rota/rota/internal/temporal, desc: placement knows nothing of Temporal}
            - {pkg: github.com/rota/rota/workflows, desc: placement knows nothing of what happens next in a run}
            - {pkg: github.com/rota/rota/internal/runs, desc: placement knows nothing of what happens next in a run}
        worker:
          files: ["${base-path}/activities/**", "${base-path}/internal/worker/**", "${base-path}/internal/protocol/**", "${base-path}/internal/model/**", "${base-path}/internal/manifest/**", "${base-path}/internal/temporal/*.go", "!${base-path}/activities/internal/steptest/**", "!$test"]
          deny:
            - {pkg: go.temporal.io/server, desc: a worker must not compile the Temporal server}
            - {pkg: github.com/rota/rota/internal/temporal/, desc: a worker must not compile the Temporal server}
            - {pkg: github.com/rota/rota/server, desc: a worker must not compile the Temporal server}
            - {pkg: github.com/rota/rota/internal/store, desc: a worker knows nothing of the store}
            - {pkg: github.com/rota/rota/internal/storage, desc: a worker reaches files only through the server}
            - {pkg: github.com/rota/rota/internal/runs, desc: a worker knows nothing of the store}
            - {pkg: github.com/rota/rota/internal/placement, desc: a worker knows nothing of the store}
            - {pkg: github.com/rota/rota/scheduler$, desc: a worker knows nothing of the store}
            - {pkg: github.com/rota/rota/workflows, desc: a worker runs no workflow}
        files:
          files: ["${base-path}/internal/location/**", "${base-path}/internal/filewait/**", "!$test"]
          deny:
            - {pkg: github.com/rota/rota/activities, desc: reaching files knows nothing of steps or formats}
            - {pkg: github.com/rota/rota/internal/store, desc: workers use it too}
        sql:
          files: ["${base-path}/server/**", "${base-path}/scheduler/**", "${base-path}/internal/runs/**", "${base-path}/internal/placement/**", "${base-path}/internal/alerts/**", "${base-path}/cmd/**", "!$test"]
          deny:
            - {pkg: database/sql, desc: all SQL is in internal/store}
            - {pkg: github.com/jmoiron/sqlx, desc: all SQL is in internal/store}
        project:
          files: ["${base-path}/internal/project/**", "!$test"]
          deny:
            - {pkg: github.com/rota/rota/internal/store$, desc: a project is read from a disk alone}
            - {pkg: net/http, desc: a project is read from a disk alone}
        store:
          files: ["${base-path}/internal/store/**", "!$test"]
          deny:
            - {pkg: go.temporal.io, desc: the store knows nothing of Temporal}
        storage:
          files: ["${base-path}/internal/storage/**", "!$test"]
          deny:
            - {pkg: github.com/rota/rota/dag, desc: storage knows nothing of DAGs or their runs}
            - {pkg: github.com/rota/rota/internal/runs, desc: storage knows nothing of DAGs or their runs}
        temporal:
          files: ["${base-path}/internal/temporal/**", "!$test"]
          deny:
            - {pkg: github.com/rota/rota/dag, desc: internal/temporal knows nothing of DAGs or their runs}
            - {pkg: github.com/rota/rota/workflows, desc: internal/temporal knows nothing of DAGs or their runs}
            - {pkg: github.com/rota/rota/internal/runs, desc: internal/temporal knows nothing of DAGs or their runs}
            - {pkg: github.com/rota/rota/internal/store, desc: internal/temporal knows nothing of DAGs or their runs}
        cli:
          files: ["${base-path}/cmd/rota/**", "!$test"]
          deny:
            - {pkg: go.temporal.io, desc: the CLI is a client of the API}
            - {pkg: github.com/rota/rota/internal/store$, desc: the CLI is a client of the API}
            - {pkg: github.com/rota/rota/internal/runs, desc: the CLI is a client of the API}
            - {pkg: github.com/rota/rota/internal/placement, desc: the CLI is a client of the API}
            - {pkg: github.com/rota/rota/server/ops, desc: the CLI is a client of the API}
            - {pkg: github.com/rota/rota/server/api, desc: the CLI is a client of the API}
            - {pkg: github.com/rota/rota/workflows, desc: the CLI is a client of the API}
        # The files left out start a server, or work on its data folder.
        cli-commands:
          files: ["${base-path}/cmd/rota/**", "!${base-path}/cmd/rota/{serve,oidc,run,data}.go", "!$test"]
          deny:
            - {pkg: github.com/rota/rota/server, desc: the CLI is a client of the API}
            - {pkg: github.com/rota/rota/internal/store/backup, desc: the CLI is a client of the API}
            - {pkg: github.com/rota/rota/internal/store/catalog, desc: the CLI is a client of the API}
            - {pkg: github.com/rota/rota/internal/store/retention, desc: the CLI is a client of the API}
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker)$', msg: workflows know nothing of the wall clock}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path-except: '^workflows/'}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
