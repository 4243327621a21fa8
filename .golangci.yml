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
            - {pkg: github.com/rota/rota/activities, desc: the scheduler knows nothing of how steps run}
            - {pkg: github.com/rota/rota/workflows, desc: the scheduler knows nothing of how steps run}
            - {pkg: github.com/rota/rota/internal/runs, desc: the scheduler knows nothing of how steps run}
            - {pkg: github.com/rota/rota/internal/worker, desc: the scheduler knows nothing of how steps run}
        workflows:
          files: ["${base-path}/workflows/**", "!$test"]
          deny:
            - {pkg: database/sql, desc: the interpreter knows nothing of SQL}
            - {pkg: github.com/rota/rota/internal/store, desc: the interpreter knows nothing of SQL}
            - {pkg: net/http, desc: the interpreter knows nothing of HTTP}
            - {pkg: math/rand, desc: the interpreter is deterministic}
            - {pkg: os, desc: the interpreter is deterministic}
        activities:
          files: ["${base-path}/activities/**", "${base-path}/internal/worker/**", "${base-path}/internal/protocol/client/**", "${base-path}/internal/model/**", "!$test"]
          deny:
            - {pkg: go.temporal.io/server, desc: a worker must not compile the Temporal server}
            - {pkg: github.com/rota/rota/internal/temporal/embedded, desc: a worker must not compile the Temporal server}
            - {pkg: github.com/rota/rota/server, desc: a worker must not compile the Temporal server}
            - {pkg: github.com/rota/rota/internal/store, desc: a worker knows nothing of the store}
            - {pkg: github.com/rota/rota/internal/runs, desc: a worker knows nothing of the store}
        server:
          files: ["${base-path}/server/**", "${base-path}/scheduler/**", "${base-path}/internal/runs/**", "${base-path}/cmd/**", "!$test"]
          deny:
            - {pkg: database/sql, desc: all SQL is in internal/store}
            - {pkg: github.com/jmoiron/sqlx, desc: all SQL is in internal/store}
        store:
          files: ["${base-path}/internal/store/**", "!$test"]
          deny:
            - {pkg: go.temporal.io, desc: the store knows nothing of Temporal}
        engine:
          files: ["${base-path}/internal/temporal/embedded/**", "!$test"]
          deny:
            - {pkg: github.com/rota/rota/dag, desc: the engine knows nothing of DAGs}
        cli:
          files: ["${base-path}/cmd/rota/**", "!$test"]
          deny:
            - {pkg: github.com/rota/rota/internal/store, desc: the CLI is a client of the API}
            - {pkg: go.temporal.io, desc: the CLI is a client of the API}
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker)$', msg: the interpreter knows nothing of the wall clock}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path-except: '^workflows/'}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
