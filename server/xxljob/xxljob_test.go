package xxljob

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
)

func TestEachLineOfALogIsCopiedOnce(t *testing.T) {
	for want, pages := range map[string][]logPage{
		"tick\ntick\ntick\n": {{0, "no such file"}, {1, "tick\n"}, {1, "tick\n"}, {3, "tick\ntick\ntick\n"}, {0, ""}},
		"a\nha\nlf\nb\n":     {{2, "a\nha\n"}, {3, "half\nb\n"}, {3, "b\n"}},
		"a\n\nb\n":           {{2, "a\n\n"}, {2, "\n"}, {3, "\nb\n"}},
		"fixed\n":            {{2, "fixed"}, {2, "fixed"}},
		"1\n2\n3\n4\n":       {{2, "1\n2\n3\n"}, {3, "1\n2\n3\n"}, {4, "1\n2\n3\n4\n"}, {4, "1\n2\n3\n4\n"}},
	} {
		var place logPlace
		var got, fresh string
		for _, page := range pages {
			fresh, place = place.advance(page)
			got += fresh
		}
		require.Equal(t, want, got)
	}
}

func TestAResultAfterTheDeadlineIsATimeoutOnlyIfItCanBeOne(t *testing.T) {
	deadline := time.Unix(1000, 0)
	for _, c := range []struct {
		dialect model.Dialect
		code    int
		late    time.Duration
		want    model.State
	}{
		{"", 200, time.Second, model.Succeeded}, {"", 500, -time.Second, model.Failed}, {"", 502, time.Hour, model.TimedOut},
		{"", 500, time.Second, model.TimedOut}, {"", 500, time.Hour, model.Failed},
		{model.DialectGo, 200, time.Second, model.TimedOut}, {model.DialectGo, 200, -time.Second, model.Succeeded},
	} {
		d := model.Submission{Dialect: c.dialect, Code: c.code, Deadline: model.At(deadline), AnsweredAt: model.At(deadline.Add(c.late))}
		require.Equal(t, c.want, outcomeOf(d).State, c)
	}
}

func TestOnlyABusyExecutorThatAnswersKeepsItsAttempt(t *testing.T) {
	for _, c := range []struct {
		idle, beat string
		lostAfter  time.Duration
	}{
		{`{"code":500}`, `{"code":200}`, 0},
		{`{"code":200}`, `{"code":200}`, absentFor},
		{`{"code":500}`, `{"code":500}`, model.ExecutorLostAfter + askEvery},
		{"", "", model.ExecutorLostAfter + askEvery},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = w.Write([]byte(map[string]string{"/idleBeat": c.idle, "/beat": c.beat}[r.URL.Path]))
		}))
		began := time.Unix(1000, 0)
		f, lostAfter := follower{heard: began}, time.Duration(0)
		for age := time.Duration(0); age < 5*time.Minute && lostAfter == 0; age += askEvery {
			if f.ask(context.Background(), snapshot{now: began.Add(age), executor: executor{address: server.URL}, callable: true}) != "" {
				lostAfter = age
			}
		}
		server.Close()
		require.Equal(t, c.lostAfter, lostAfter, c)
	}
}

func FuzzWhatAnExecutorSendsIsReadSafely(f *testing.F) {
	f.Add(`[{"logId":1,"executeResult":{"code":500}}]`, 2)
	f.Add(`{"callbackList":[{"handleCode":200}],"code":200}`, 1)
	f.Fuzz(func(t *testing.T, text string, line int) {
		_, _ = readResults([]byte(text))
		if reply, err := readReply(http.StatusOK, []byte(text)); err == nil {
			require.Equal(t, codeOK, reply.Code)
		}
		_, place := logPlace{}.advance(logPage{line, text[:len(text)/2]})
		fresh, _ := place.advance(logPage{line, text})
		require.True(t, fresh == "" || strings.HasSuffix(fresh, "\n"))
	})
}
