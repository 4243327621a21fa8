package proc

import (
	"os"
	"syscall"
)

// identity names a process for good: its ID alone may be reused.
type identity struct {
	PID   int
	Start uint64
}

// process is what was true of a process when it was inspected.
type process struct {
	identity
	parent, group, session int
	busy                   bool // running, or waiting for a disk
	dead                   bool // only waiting to be reaped
}

// signal sends the signals to p, and never to a later process with the same ID.
func (p process) signal(signals ...syscall.Signal) error {
	handle, err := os.FindProcess(p.PID) // on Linux, a handle that stays with this process
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }()
	if now, ok := inspect(p.PID); !ok || now.identity != p.identity {
		return os.ErrProcessDone
	}
	for _, sig := range signals {
		if err := handle.Signal(sig); err != nil {
			return err
		}
	}
	return nil
}

// signalGroup sends the signals to p's process group. No stranger can be in it: a group lies within
// one session, and each session in a tree was begun by a process of that tree.
func (p process) signalGroup(signals ...syscall.Signal) error {
	now, ok := inspect(p.PID)
	if !ok || now.identity != p.identity || now.group != p.group {
		return os.ErrProcessDone
	}
	if p.group <= 1 || p.group == syscall.Getpgrp() { // kill would read these as "everybody" and "us"
		return os.ErrInvalid
	}
	for _, sig := range signals {
		if err := syscall.Kill(-p.group, sig); err != nil {
			return err
		}
	}
	return nil
}
