// Package builtin lists the handlers that every `rota worker` has.
package builtin

import (
	"github.com/rota/rota/activities"
	copystep "github.com/rota/rota/activities/copy"
	httpstep "github.com/rota/rota/activities/http"
	"github.com/rota/rota/activities/internal/filesensor"
	movestep "github.com/rota/rota/activities/move"
	"github.com/rota/rota/activities/script"
	sqlstep "github.com/rota/rota/activities/sql"
)

// Handlers runs scripts and the steps sql, copy, move and http, and looks after waits for files and queries.
var Handlers = []activities.Handler{
	script.Handler, sqlstep.Handler, copystep.Handler, movestep.Handler, httpstep.Handler, filesensor.Handler, sqlstep.Sensor,
}
