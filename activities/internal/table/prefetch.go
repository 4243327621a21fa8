package table

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// A batch is full at either size. It is small enough to stay in a processor's cache.
const batchValues, batchBytes, batchesInFlight = 4096, 256 << 10, 8

type batch struct {
	values []Value
	places []Place
	// err follows the rows, and has the last of the places.
	err error
}

// Prefetched is a Reader whose rows are read ahead by another goroutine, so that reading and writing each have a core.
// Rows, errors and places come in the order in which the source gave them.
type Prefetched struct {
	columns    []Column
	full, free chan *batch
	stop       chan struct{}
	batch      *batch
	// next indexes the batch's rows.
	next int
	// err is final.
	err error
}

// Prefetch starts to read rows, which nothing else may use until Close has returned.
func Prefetch(rows Reader) *Prefetched {
	p := &Prefetched{
		columns: rows.Columns(), batch: &batch{}, stop: make(chan struct{}),
		full: make(chan *batch, batchesInFlight), free: make(chan *batch, batchesInFlight),
	}
	for range batchesInFlight - 1 {
		p.free <- &batch{}
	}
	go func() {
		defer close(p.full)
		for {
			select {
			case <-p.stop:
				return
			case b := <-p.free:
				b.fill(rows, p.stop)
				last := b.err != nil && !IsBadRow(b.err)
				if p.full <- b; last {
					return
				}
			}
		}
	}()
	return p
}

func (b *batch) fill(rows Reader, stop <-chan struct{}) {
	defer func() { // A worker runs other steps too.
		if cause := recover(); cause != nil {
			b.places, b.err = append(b.places, Place{}), fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	b.values, b.places, b.err = b.values[:0], b.places[:0], nil
	for size := 0; b.err == nil && size < batchBytes && max(len(b.values), len(b.places)) < batchValues; {
		select {
		case <-stop:
			return
		default:
		}
		var row []Value
		if row, b.err = rows.Read(); b.err == nil {
			b.values = append(b.values, row...)
			for i := range row {
				size += len(row[i].Text)
			}
		}
		b.places = append(b.places, rows.Place())
	}
}

// Columns are the source's.
func (p *Prefetched) Columns() []Column { return p.columns }

// Place is that of the row last read from here.
func (p *Prefetched) Place() Place {
	if p.next == 0 {
		return Place{}
	}
	return p.batch.places[p.next-1]
}

// Read returns the next row, or io.EOF.
func (p *Prefetched) Read() ([]Value, error) {
	if p.err != nil {
		return nil, p.err
	}
	if p.next == len(p.batch.places) {
		p.free <- p.batch
		p.batch, p.next = <-p.full, 0
	}
	p.next++
	if b := p.batch; b.err != nil && p.next == len(b.places) {
		if !IsBadRow(b.err) {
			p.err = b.err
		}
		return nil, b.err
	}
	end := p.next * len(p.columns)
	return p.batch.values[end-len(p.columns) : end : end], nil
}

var errClosed = errors.New("the rows are closed")

// Close waits for the source's Read that is under way, so end first whatever could keep that waiting. It may be called again.
func (p *Prefetched) Close() {
	if !errors.Is(p.err, errClosed) {
		p.err = errClosed
		close(p.stop)
		for range p.full {
		}
	}
}
