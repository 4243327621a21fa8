package loop

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAPausePutsOffAPassWithinLimitsButNotAWake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		began, waker := time.Now(), NewWaker()
		pauses := []time.Duration{0, 3 * time.Second, time.Hour, time.Hour}
		var passes []float64
		time.AfterFunc(15*time.Second, waker.Wake)
		Loop{Every: time.Second, Waker: waker, Pause: func() time.Duration { return pauses[len(passes)-1] }}.Run(ctx, func(context.Context) error {
			if passes = append(passes, time.Since(began).Seconds()); len(passes) > len(pauses) {
				cancel()
			}
			return nil
		})
		require.Equal(t, []float64{0, 1, 4, 14, 15}, passes)
	})
}
