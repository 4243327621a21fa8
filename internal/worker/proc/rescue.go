package proc

import (
	"os"
	"syscall"
	"time"
)

// rescueInterval is long because each pass reads the whole process table.
const rescueInterval = 100 * time.Millisecond

// rescue ends a tree from the calling process, after the supervisor has died.
func rescue(main identity, mark uint64, grace time.Duration) {
	e := newEnding(grace)
	// A pass can miss a process that forks and exits meanwhile, so it takes two empty ones.
	for empty := 0; empty < 2; {
		var view census
		var roots []int
		for _, pid := range view.all() {
			p, ok := inspect(pid)
			if !ok || p.identity != main && !e.warned[p.identity] && !belongs(p, main, mark) {
				continue
			}
			if !p.dead {
				roots = append(roots, pid)
			} else if p.parent == os.Getpid() { // as PID 1 we inherit the supervisor's children
				_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil)
			}
		}
		if e.advance(time.Now(), roots, &view) {
			empty = 0
			time.Sleep(rescueInterval)
		} else {
			empty++
		}
	}
}
