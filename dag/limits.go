package dag

// MaxFileSize is the most bytes that one file may have.
const MaxFileSize = 1 << 20

// The limits on shards and attempts are in the validate tags.
const (
	maxSteps    = 10_000
	maxEdges    = 100_000
	maxDepth    = 64
	maxStepName = 64
	maxName     = 128
	maxDuration = 36_500 * day
	maxFaults   = 500
	maxVarsSize = 256 << 10

	// A file's weight is its text plus nodeWeight for each key and value, with aliases written out.
	nodeWeight        = 16
	maxWeight         = 16 << 20
	maxDefaultsWeight = 32 << 20 // Of defaults, times the number of steps.

	// Linux refuses to start a process with a longer NAME=value, its final NUL included.
	maxVariable = 128 << 10
)
