package store

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
)

func addOutputs(t *testing.T, s *Store, offset int64, outputs ...Output) (run string) {
	added, _ := addRun(t, s, model.Run{DAG: "job", ScheduledAt: model.At(noon)})
	require.NoError(t, s.Update(t.Context(), func(tx *Tx) error {
		at := offset
		for _, output := range outputs {
			if err := tx.AddOutput(model.Entry{RunID: added.ID, Step: "a", Offset: at}, output); err != nil {
				return err
			}
			at += int64(len(output.Raw))
		}
		return nil
	}))
	return added.ID
}

func TestALogReadsTheSameInPagesFromEitherEndWhateverIsCompressed(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		source := rand.NewChaCha8([32]byte{})
		var outputs []Output
		var want []byte
		for i, random := 0, rand.New(source); i < 300; i++ {
			raw := bytes.Repeat(fmt.Appendln(nil, "row", i), 1+random.IntN(1<<random.IntN(12)))
			if i%7 == 0 {
				_, _ = source.Read(raw)
			}
			output := Compress(raw)
			if i%3 == 0 { // As earlier releases stored all.
				output = Output{Raw: raw}
			}
			outputs, want = append(outputs, output), append(want, raw...)
		}
		run, r := addOutputs(t, s, 0, outputs...), s.Read(t.Context())
		stored, err := count(r, `SELECT SUM(LENGTH(output)) FROM entries`)
		require.NoError(t, err)
		require.Less(t, stored, len(want)*2/3)

		for _, filter := range []EntryFilter{{MaxBytes: 1}, {MaxBytes: 50_000}, {MaxBytes: 1 << 30}, {MaxBytes: 50_000, Before: math.MaxInt64}} {
			var got []byte
			for more := true; more; {
				var page []model.Entry
				page, more, err = r.Entries(run, filter)
				require.NoError(t, err)
				var text []byte
				for _, entry := range page {
					text = append(text, entry.Output...)
				}
				require.Less(t, len(text), filter.MaxBytes+20_000)
				if filter.Before == 0 {
					got, filter.After = append(got, text...), page[len(page)-1].Seq
				} else {
					got, filter.Before = slices.Concat(text, got), page[0].Seq
				}
			}
			require.True(t, bytes.Equal(want, got), "%+v", filter)
		}
	})
}

func TestTheTailOfALogIsMeasuredBeforeCompression(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		const piece = model.LogTail / 4
		run := addOutputs(t, s, model.LogHead-piece, slices.Repeat([]Output{Compress(make([]byte, piece))}, 10)...)
		page, _, err := s.Read(t.Context()).Entries(run, EntryFilter{MaxBytes: 1 << 30})
		require.NoError(t, err)
		var kept []int64
		for _, entry := range page {
			kept = append(kept, (entry.Offset-model.LogHead)/piece)
		}
		require.Equal(t, []int64{-1, 5, 6, 7, 8}, kept)
	})
}

func TestADamagedPieceOfALogHidesNoOther(t *testing.T) {
	s, raw := setup(t), make([]byte, 1000)
	damaged := Compress(raw)
	damaged.compressed[len(damaged.compressed)-1]++
	page, _, err := s.Read(t.Context()).Entries(addOutputs(t, s, 0, damaged, Compress(raw)), EntryFilter{MaxBytes: 1 << 20})
	require.NoError(t, err)
	require.Contains(t, page[0].Reason, "1000 bytes of the log are damaged")
	require.Equal(t, raw, page[1].Output)
}
