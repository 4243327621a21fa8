package workflows

const (
	ResultQueue = resultQueue
	HardEvents  = hardEvents
)

var (
	Register     = register
	ReturnResult = returnResult
)
