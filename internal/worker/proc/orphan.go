package proc

// orphan is a process that has lost its parent, and with it the plain proof of whose it is.
type orphan struct {
	owner  *tree // nil if it has shed both mark and session
	serial int   // of the newest tree when it was found; later ones cannot have started it
}

// roots lists, for each tree, the processes from which all its others descend. Unreaped children
// count, so a tree without roots is gone, however fast its processes fork and exit.
func (s *supervisor) roots(view *census) map[*tree][]int {
	roots := map[*tree][]int{}
	for pid, t := range s.mains {
		if t.isEnding() {
			roots[t] = append(roots[t], pid)
		}
	}
	for _, pid := range view.possibleOrphans() {
		if s.mains[pid] != nil {
			continue
		}
		if t := s.owner(pid); t != nil {
			roots[t] = append(roots[t], pid)
		}
	}
	return roots
}

func (s *supervisor) owner(pid int) *tree {
	if !adoptsOrphans {
		return s.recognise(pid) // it may be anybody's, and its ID may be reused
	}
	o := s.orphans[pid]
	if o == nil {
		o = &orphan{owner: s.recognise(pid), serial: s.serial}
		s.orphans[pid] = o
	}
	if o.owner == nil {
		o.owner = s.onlyTreeUpTo(o.serial)
	}
	return o.owner
}

func (s *supervisor) recognise(pid int) *tree {
	p, ok := inspect(pid)
	if !ok {
		return nil
	}
	mark := markOf(pid)
	var bySession *tree
	for t := range s.trees {
		if t.mark == mark || t.ending.warned[p.identity] {
			return t
		}
		if t.main.PID == p.session && (bySession == nil || t.serial > bySession.serial) {
			bySession = t
		}
	}
	return bySession
}

// onlyTreeUpTo finds an owner by elimination. Until one suspect is left the orphan lives,
// since it may belong to a step that is still running.
func (s *supervisor) onlyTreeUpTo(serial int) *tree {
	var only *tree
	for t := range s.trees {
		if t.serial > serial {
			continue
		}
		if only != nil {
			return nil
		}
		only = t
	}
	return only
}
