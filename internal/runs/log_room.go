package runs

import (
	"errors"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// On a disk that is nearly full, a log keeps this much of its start, and of its last report, which tends to say why a step failed.
const tightHead, tightTail = 16 << 10, 4 << 10

// A logCut is where output was dropped for want of room.
type logCut struct {
	made   bool
	offset int64
}

// fitOutput drops what the disk has no room for. The step carries on, since its work matters more than its log.
func (s *Service) fitOutput(report *model.Report) logCut {
	size := int64(len(report.Output))
	if size == 0 || report.Offset+size <= tightHead || s.Store.Disk.RoomForLog(int(size)) == nil {
		return logCut{}
	}
	if report.Outcome == nil {
		report.Output = report.Output[:max(tightHead-report.Offset, 0)]
		return logCut{true, report.Offset + int64(len(report.Output))}
	}
	cut := logCut{size > tightTail, report.Offset}
	dropped := max(size-tightTail, 0)
	report.Offset, report.Output = report.Offset+dropped, report.Output[dropped:]
	return cut
}

// addOutputAround also notes the cut in the log, unless the output before it was dropped too.
func (rt *runTx) addOutputAround(cut logCut, a *model.Attempt, offset int64, output store.Output) error {
	note := func() error {
		if !cut.made || a.LogEnd != cut.offset {
			return nil
		}
		noted := *a
		noted.Reason = "output is left out from here, since the server's disk is nearly full"
		return rt.tx.LogAttempt(noted)
	}
	if offset > cut.offset {
		return errors.Join(note(), rt.addOutput(a, offset, output))
	}
	return errors.Join(rt.addOutput(a, offset, output), note())
}
