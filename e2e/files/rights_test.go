package files

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol/client"
	remote "github.com/rota/rota/internal/worker"
)

func get(t *testing.T, browser *http.Client, url string) (http.Header, string) {
	response, err := browser.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, string(body))
	return response.Header, string(body)
}

func TestAnApproverDownloadsFilesThatAreNeverPages(t *testing.T) {
	t.Parallel()
	const secret = "hunter2-swordfish"
	s := rotatest.Serve(t)
	worker(s, "hr", "w")
	s.Typing(secret).Rota("secret", "set", "KEY", "--group", "hr")
	apply(s.User, "pay.yaml", `
defaults: {group: hr}
steps:
  make:
    env: {KEY: "${{ secrets.KEY }}"}
    run: echo '<script>alert(1)</script>' > '<b>"wages".html'; echo 7 > "for-$KEY.txt"
    produces: ["*.html", "*.txt"]
  ask: {needs: make, approve: Pay?}
  pay: {needs: ask, env: {KEY: "${{ secrets.KEY }}"}, run: test -e "for-$KEY.txt"}
`)
	id := s.Rota("trigger", "pay")
	s.AwaitStep(id, "ask", model.Waiting)
	approver, outsider := s.As("approver", "--role", "operator", "--group", "hr"), s.As("outsider", "--role", "operator", "--group", "sales")
	require.Equal(t, []string{`<b>"wages".html make`, "for-***.txt make"}, listed(approver, id))
	require.Equal(t, "7", approver.Rota("files", id, "for-***.txt"))
	require.Contains(t, outsider.Fails("files", id), "there is no run")

	jar, _ := cookiejar.New(nil)
	browser := &http.Client{Jar: jar}
	get(t, browser, strings.Fields(approver.Rota("ui"))[0])
	_, page := get(t, browser, s.URL+"/runs/"+id)
	require.Regexp(t, `(?s)Approve.*&lt;b&gt;&#34;wages&#34;.html.*for-\*\*\*.txt.*id="steps"`, page)
	header, body := get(t, browser, s.URL+"/runs/"+id+"/file?path=%3Cb%3E%22wages%22.html")
	require.Equal(t, "<script>alert(1)</script>\n", body)
	require.Equal(t, "application/octet-stream", header.Get("Content-Type"))
	require.Equal(t, `attachment; filename="<b>\"wages\".html"`, header.Get("Content-Disposition"))
	require.Equal(t, "nosniff", header.Get("X-Content-Type-Options"))
	require.Contains(t, header.Get("Content-Security-Policy"), "sandbox")
	header, _ = get(t, browser, s.URL+"/runs/"+id+"/file?path=for-***.txt")
	_, list := get(t, browser, s.URL+"/runs/"+id+"/files")
	require.NotContains(t, fmt.Sprint(header, page, list, s.Read("data/rota.db"), s.Read("data/rota.db-wal")), secret)

	approver.Rota("approve", id, "ask")
	s.Await(id, model.Succeeded)
}

func TestAWorkerGetsOnlyTheFilesOfAnAttemptThatItHolds(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	worker(s, "etl", "w")
	apply(s.User, "lib.txt", "shipped", "job.yaml", `
defaults: {group: etl}
steps:
  before: {run: printf before > a, produces: a}
  apart: {run: printf apart > b, produces: b}
  held: {needs: before, run: '`+rotatest.UntilFile("go")+`', produces: "*.out"}
`)
	id := s.Rota("trigger", "job")
	s.AwaitStep(id, "apart", model.Succeeded)
	db, err := sql.Open("sqlite", "file:"+s.Path("data/rota.db")+"?mode=ro&_pragma=busy_timeout(10000)")
	require.NoError(t, err)
	defer db.Close()
	ticket := model.Ticket{Group: "etl", Worker: "w"}
	rotatest.Eventually(t, "the attempt is claimed", func() bool {
		return db.QueryRow(`SELECT id, placement, nonce FROM attempts WHERE step = 'held' AND phase = 'claimed'`).Scan(&ticket.Attempt, &ticket.Placement, &ticket.Nonce) == nil
	})
	link := func(group string) remote.Remote {
		api, err := client.New(s.URL, s.Rota("token", "create", group, "--role", "worker", "--group", group))
		require.NoError(t, err)
		return remote.Remote{API: api}
	}
	own, other, ctx := link("etl"), link("hr"), context.Background()
	fetch := func(link remote.Remote, ticket model.Ticket, content string) error {
		stream, err := link.Fetch(ctx, model.FetchRequest{Ticket: ticket, Hashes: []string{fmt.Sprintf("%x", sha256.Sum256([]byte(content)))}})
		if err == nil {
			defer stream.Close()
			got, _ := io.ReadAll(stream)
			require.Equal(t, content, string(got))
		}
		return err
	}
	require.NoError(t, fetch(own, ticket, "shipped"))
	require.NoError(t, fetch(own, ticket, "before"))
	require.ErrorIs(t, fetch(own, ticket, "apart"), model.ErrForbidden)
	require.ErrorIs(t, fetch(other, ticket, "shipped"), model.ErrForbidden)
	unclaimed := ticket
	unclaimed.Nonce = "guessed"
	require.ErrorIs(t, fetch(own, unclaimed, "shipped"), model.ErrConflict)

	named, _ := manifest.Describe("x.out", 0o644, strings.NewReader("apart"))
	store := func(file manifest.File, content string) error {
		return own.Store(ctx, model.StoreRequest{Ticket: ticket, Files: manifest.Manifest{file}}, strings.NewReader(content))
	}
	require.ErrorIs(t, store(named, "guess"), model.ErrInvalid, "a hash is no proof of having the content")
	named.Path = "../x.out"
	require.ErrorIs(t, store(named, "apart"), model.ErrInvalid)

	ticket.Protocol = 2
	_, err = own.Begin(ctx, ticket)
	require.ErrorContains(t, err, "built with an older Rota", "it would run the step without its files")

	s.Write("go", "")
	s.Await(id, model.Succeeded)
	require.ErrorIs(t, fetch(own, ticket, "shipped"), model.ErrConflict)
}
