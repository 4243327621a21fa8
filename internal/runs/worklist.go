package runs

import (
	"maps"
	"slices"
	"sync"

	"github.com/rota/rota/internal/loop"
)

// A worklist names what a loop should look at before its turn. Losing it only makes the loop find them later.
type worklist struct {
	added loop.Waker
	mu    sync.Mutex
	names map[string]bool
}

func newWorklist() *worklist { return &worklist{added: loop.NewWaker(), names: map[string]bool{}} }

func (w *worklist) add(names ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, name := range names {
		w.names[name] = true
		w.added.Wake()
	}
}

func (w *worklist) take() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer clear(w.names)
	return slices.Collect(maps.Keys(w.names))
}
