package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"go.temporal.io/server/common/log/tag"
)

// levelTrace is for Temporal's own debug lines, several for each request.
const levelTrace = slog.LevelDebug - 4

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

// errListen is the failure to bind one of the server's ports.
var errListen = errors.New("cannot listen")

// logSink passes Temporal's logs to slog, with all but real faults at Debug.
type logSink struct {
	logger *slog.Logger
	// stopping is set once the services begin to lose each other on purpose.
	stopping atomic.Bool
}

func (s *logSink) log(level slog.Level, msg string, args ...any) {
	if level > slog.LevelDebug && (s.stopping.Load() || isRoutine(msg, args)) {
		level = slog.LevelDebug
	}
	s.logger.Log(context.Background(), level, msg, args...)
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

// sdkLogger is the logger of the SDK client and its workers.
type sdkLogger struct{ sink *logSink }

func (l sdkLogger) Debug(msg string, args ...any) { l.sink.log(levelTrace, msg, args...) }
func (l sdkLogger) Info(msg string, args ...any)  { l.sink.log(slog.LevelDebug, msg, args...) }
func (l sdkLogger) Warn(msg string, args ...any)  { l.sink.log(slog.LevelWarn, msg, args...) }
func (l sdkLogger) Error(msg string, args ...any) { l.sink.log(slog.LevelError, msg, args...) }

// serverLogger is the server's logger. Its warnings are advice on running a
// cluster, such as a slow request, so only its errors count as faults.
type serverLogger struct{ sink *logSink }

func (l serverLogger) Debug(msg string, tags ...tag.Tag)  { l.log(levelTrace, msg, tags) }
func (l serverLogger) Info(msg string, tags ...tag.Tag)   { l.log(slog.LevelDebug, msg, tags) }
func (l serverLogger) Warn(msg string, tags ...tag.Tag)   { l.log(slog.LevelDebug, msg, tags) }
func (l serverLogger) Error(msg string, tags ...tag.Tag)  { l.log(slog.LevelError, msg, tags) }
func (l serverLogger) DPanic(msg string, tags ...tag.Tag) { l.log(slog.LevelError, msg, tags) }

func (l serverLogger) Panic(msg string, tags ...tag.Tag) {
	l.log(slog.LevelError, msg, tags)
	panic(msg)
}

// Fatal must not return. A taken port unwinds to newServer, to be tried again;
// anything else ends the process, as Temporal expects.
func (l serverLogger) Fatal(msg string, tags ...tag.Tag) {
	if msg == "Failed to start gRPC listener" {
		panic(fmt.Errorf("%w: %v", errListen, tagArgs(tags)))
	}
	l.sink.logger.Error(msg, tagArgs(tags)...)
	os.Exit(1)
}

func (l serverLogger) log(level slog.Level, msg string, tags []tag.Tag) {
	if l.sink.logger.Enabled(context.Background(), level) {
		l.sink.log(level, msg, tagArgs(tags)...)
	}
}

func tagArgs(tags []tag.Tag) []any {
	args := make([]any, 0, 2*len(tags))
	for _, t := range tags {
		args = append(args, t.Key(), t.Value())
	}
	return args
}
