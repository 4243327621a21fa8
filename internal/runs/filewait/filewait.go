// Package filewait tells when the files that a pattern matches have stopped changing.
package filewait

import "time"

// secondLook is how long a file that seems old must still be watched. Its time alone proves nothing:
// an upload may keep the time of its source, and a share's clock may be behind.
const secondLook = 1500 * time.Millisecond

// Watch remembers what it saw from one look to the next.
type Watch struct {
	Pattern   string
	StableFor time.Duration

	seen map[string]observation
}

// Look gives the first match once all are stable, since what follows a wait often reads the whole pattern.
// Until then it gives one that is not, or "" if nothing matches. The time is this machine's.
func (w *Watch) Look(pass *Pass, now time.Time) (path string, stable bool, err error) {
	paths := pass.matches(w.Pattern)
	if len(paths) == 0 {
		w.seen = nil
		return "", false, nil
	}
	if w.StableFor == 0 {
		return paths[0], true, nil
	}
	seen, budget := make(map[string]observation, len(paths)), MaxFiles
	for _, match := range paths {
		state, err := measure(match, &budget)
		if err != nil {
			return "", false, err
		}
		seen[match] = w.seen[match].next(state, now)
		if path == "" && !seen[match].stable(now, w.StableFor) {
			path = match
		}
	}
	pass.Cost += MaxFiles - budget
	if w.seen = seen; path != "" {
		return path, false, nil
	}
	return paths[0], true, nil
}

// An observation is a file's state, and since when it has been seen so.
type observation struct {
	state
	since   time.Time
	changed bool // It has been seen to change, so its own time no longer counts.
}

func (s observation) next(current state, now time.Time) observation {
	switch {
	case s.since.IsZero():
		return observation{state: current, since: now}
	case s.state == current:
		return s
	}
	onlyBackdated := current.size == s.size && current.files == s.files && current.modified < s.modified
	return observation{state: current, since: now, changed: s.changed || !onlyBackdated}
}

// stable goes by what has been seen where a file's time is in the future.
func (s observation) stable(now time.Time, stableFor time.Duration) bool {
	watched, age := now.Sub(s.since), now.Sub(time.Unix(0, s.modified))
	return watched >= stableFor || !s.changed && age >= stableFor && watched >= secondLook
}
