package temporal

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
)

// LevelTrace is for Temporal's own debug lines, several for each request.
const LevelTrace = slog.LevelDebug - 4

// routineMessages are logged as faults by Temporal, but are ordinary outcomes.
var routineMessages = []string{
	"Activity error.",                    // The workflow receives the error.
	"RecordActivityHeartbeat with error", // How an activity learns that it must stop.
	"Workflow has unhandled signals",     // A wakeup only means: ask again.
}

// routineErrors make routine whatever is logged with them.
var routineErrors = []string{
	// The caller went away.
	"context canceled",
	"transaction has already been committed or rolled back",
	// Queues start just before their shard is ready, and try again. A fault that costs the shard has a line of its own.
	"shard status unknown",
}

// Logger passes Temporal's logs to slog, with all but real faults at Debug. It is the logger of the SDK's client and workers.
type Logger struct {
	To *slog.Logger
	// stopping is set once the services begin to lose each other on purpose.
	stopping atomic.Bool
}

// Log lowers the level of what is routine.
func (l *Logger) Log(level slog.Level, msg string, args ...any) {
	if level > slog.LevelDebug && (l.stopping.Load() || isRoutine(msg, args)) {
		level = slog.LevelDebug
	}
	l.To.Log(context.Background(), level, msg, args...)
}

func isRoutine(msg string, args []any) bool {
	if slices.Contains(routineMessages, msg) {
		return true
	}
	for i := 0; i+1 < len(args); i += 2 {
		if key, _ := args[i].(string); strings.EqualFold(key, "error") {
			text := fmt.Sprint(args[i+1])
			return slices.ContainsFunc(routineErrors, func(e string) bool { return strings.Contains(text, e) })
		}
	}
	return false
}

func (l *Logger) Debug(msg string, args ...any) { l.Log(LevelTrace, msg, args...) }
func (l *Logger) Info(msg string, args ...any)  { l.Log(slog.LevelDebug, msg, args...) }
func (l *Logger) Warn(msg string, args ...any)  { l.Log(slog.LevelWarn, msg, args...) }
func (l *Logger) Error(msg string, args ...any) { l.Log(slog.LevelError, msg, args...) }
