package ledger

import "context"

// Watchdog returns the pass that Sweep makes each second.
func (l *Ledger) Watchdog() func(context.Context) error { return (&watchdog{Ledger: l}).pass }
