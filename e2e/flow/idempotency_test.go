package flow_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

// A bank books each key once. It books a body that has "!" and then fails, as if its answer were lost.
type bank struct {
	*httptest.Server
	mu     sync.Mutex
	keys   map[string]bool
	booked []string
}

func newBank(t *testing.T) *bank {
	b := &bank{keys: map[string]bool{}}
	b.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		b.mu.Lock()
		defer b.mu.Unlock()
		if key := r.Header.Get("Idempotency-Key"); !b.keys[key] {
			b.keys[key], b.booked = true, append(b.booked, r.Header.Get("Account")+string(body))
			if strings.Contains(string(body), "!") {
				w.WriteHeader(http.StatusBadGateway)
			}
		}
	}))
	t.Cleanup(b.Close)
	return b
}

// news lists what has been booked since it was last asked.
func (b *bank) news() (booked []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	booked, b.booked = b.booked, nil
	slices.Sort(booked)
	return booked
}

// A payroll is one run, which is repaired again and again. Its first step outputs what is given to it.
type payroll struct {
	*rotatest.Server
	bank *bank
	id   string
}

func newPayroll(t *testing.T) *payroll { return &payroll{Server: rotatest.Serve(t), bank: newBank(t)} }

func (p *payroll) define(steps string) {
	p.Apply("payroll", `
steps:
  read: {run: 'cat $WORK/outputs > $ROTA_OUTPUT; echo token=t$RANDOM$RANDOM >> $ROTA_OUTPUT'}
`+strings.NewReplacer("BANK", p.bank.URL, "READ", "steps.read.outputs").Replace(steps))
}

// run runs it all, and returns what that has booked.
func (p *payroll) run(outputs string, flags ...string) []string {
	p.Write("outputs", outputs+"\n")
	if p.id == "" {
		p.id = p.Rota("trigger", "payroll")
		return p.booked()
	}
	return p.retry(append(flags, "--from", "read")...)
}

func (p *payroll) retry(flags ...string) []string {
	p.Rota(append([]string{"retry", p.id}, flags...)...)
	return p.booked()
}

func (p *payroll) booked() []string {
	rotatest.Eventually(p.T, "the run ends", func() bool { return p.Show(p.id).State.Ended() })
	return p.bank.news()
}

func TestARequestGetsANewKeyOnlyIfItChangedAfterASuccess(t *testing.T) {
	t.Parallel()
	p := newPayroll(t)
	p.Typing("first").Rota("secret", "set", "KEY")
	p.define(`
  sign: {needs: read, env: {K: "${{ secrets.KEY }}"}, run: 'echo "sig=by-$K" > $ROTA_OUTPUT'}
  pay:
    needs: sign
    uses: http
    with:
      url: BANK/${{ secrets.KEY }}/${{ steps.sign.outputs.sig }}?access_token=${{ READ.token }}
      headers: {X-Login: "${{ READ.token }}"}
      body: pay ${{ READ.amount }}`)
	require.Equal(t, []string{"pay 10"}, p.run("amount=10"))
	require.NotContains(t, p.Rota("logs", p.id), "idempotency key")

	require.Empty(t, p.run("amount=10"), "a fresh token")
	require.Contains(t, p.Rota("logs", p.id, "pay"), "its idempotency key is kept")
	p.Typing("second").Rota("secret", "set", "KEY")
	require.Empty(t, p.run("amount=10"), "a changed secret")

	require.Equal(t, []string{"pay 12"}, p.run("amount=12"))
	require.Contains(t, p.Rota("logs", p.id, "pay"), "its idempotency key has changed")
	require.Empty(t, p.run("amount=12"))
	require.Equal(t, []string{"pay 10"}, p.run("amount=10"), "corrected back")

	require.Equal(t, []string{"pay 14!"}, p.run("amount=14!"))
	p.Await(p.id, model.Failed)
	require.Empty(t, p.run("amount=15"), "the request that failed may have been booked")
	require.Contains(t, p.Rota("logs", p.id, "pay"), "the one that failed may have arrived")
	require.Equal(t, []string{"pay 16!"}, p.run("amount=16!"))
	require.Empty(t, p.retry())
	p.Await(p.id, model.Succeeded)

	require.Equal(t, []string{"pay 17!"}, p.run("amount=17!"))
	p.Rota("mark-done", p.id, "pay", "--reason", "it is on the statement", "--wait")
	require.Equal(t, []string{"pay 18"}, p.run("amount=18"))
	require.Equal(t, []string{"pay 18"}, p.run("amount=18", "--new-keys"))
	require.Empty(t, p.run("amount=18"))
}

func TestTheBytesOfABodyFileCountAndItsNameDoesNot(t *testing.T) {
	t.Parallel()
	p := newPayroll(t)
	p.Worker("etl", "a")
	p.Typing("first").Rota("secret", "set", "KEY")
	p.define(`
  write:
    needs: read
    env: {AMOUNT: "${{ READ.amount }}", K: "${{ secrets.KEY }}"}
    run: file=$(mktemp); echo -n "$AMOUNT by $K" > $file; echo file=$file > $ROTA_OUTPUT
  pay:
    needs: write
    group: etl
    for_each: ["${{ steps.write.outputs.file }}"]
    uses: http
    with: {url: BANK, body_file: "${{ item }}", headers: {X-Key: "${{ secrets.KEY }}"}}
  again: {needs: write, uses: http, with: {url: BANK, body_file: "${{ steps.write.outputs.file }}", headers: {X-Key: "${{ secrets.KEY }}"}}}`)
	require.Equal(t, []string{"10 by first", "10 by first"}, p.run("amount=10"))
	require.Empty(t, p.run("amount=10"))
	p.Typing("second").Rota("secret", "set", "KEY")
	require.Empty(t, p.run("amount=10"))
	require.Equal(t, []string{"12 by second", "12 by second"}, p.run("amount=12"))
	require.Contains(t, p.Rota("logs", p.id, "again"), "its idempotency key has changed")
}

func TestEachAttemptIsComparedWithTheRequestThatSucceeded(t *testing.T) {
	t.Parallel()
	p := newPayroll(t)
	// The step's attempts are numbered on through the retries, and each sends the next of these.
	p.define(`  pay: {needs: read, retry: 2, uses: http, with: {url: BANK, body: "${{ ['10', '11!', '10', '10', '12', '13!', '14'][run.attempt - 1] }}", status: "${{ run.attempt == 4 ? 500 : 200 }}"}}`)
	require.Equal(t, []string{"10"}, p.run(""))
	require.Equal(t, []string{"11!"}, p.run(""))
	require.Equal(t, []string{"12"}, p.run(""))
	require.Equal(t, []string{"13!"}, p.run(""))
	require.Len(t, p.Await(p.id, model.Succeeded).Step("pay").Attempts, 7)
}

func TestItemsKeepTheirKeysWhenTheirListChanges(t *testing.T) {
	t.Parallel()
	for name, step := range map[string]string{
		"items":     `for_each: "${{ split(READ.list, ',') }}", uses: http, with: {url: BANK, body: "${{ item }}"}`,
		"positions": `for_each: "${{ 1..len(split(READ.list, ',')) }}", uses: http, with: {url: BANK, body: "${{ split(READ.list, ',')[item - 1] }}"}`,
		"tokens":    `for_each: "${{ map(split(READ.list, ','), ({to: #, t: READ.token})) }}", uses: http, with: {url: BANK, body: "${{ item.to }}", headers: {Authorization: "${{ item.t }}"}}`,
		"headers":   `for_each: "${{ split(READ.list, ',') }}", uses: http, with: {url: BANK, method: POST, headers: {Account: "${{ item }}"}}`,
		"calls":     `for_each: "${{ split(READ.list, ',') }}", call: {dag: one, params: {to: "${{ item }}"}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPayroll(t)
			p.Apply("one", `{params: {to: {}}, steps: {pay: {uses: http, with: {url: "`+p.bank.URL+`", body: "${{ params.to }}"}}}}`)
			p.define("  pay: {needs: read, " + step + "}")
			require.Equal(t, []string{"ann", "bob", "bob"}, p.run("list=ann,bob,bob"))
			require.Equal(t, []string{"cy"}, p.run("list=cy,bob,ann,bob"))
			require.Empty(t, p.run("list=bob"))
			require.Equal(t, []string{"bob", "di"}, p.run("list=bob,bob,bob,di,ann,cy"))
			p.Await(p.id, model.Succeeded)
		})
	}
}

func TestACalledRunTakesOverTheKeysOfTheOneThatItReplaces(t *testing.T) {
	t.Parallel()
	p := newPayroll(t)
	p.Apply("inner", strings.ReplaceAll(`
params: {amount: {}}
steps:
  fee: {uses: http, with: {url: "BANK/${{ run.id }}", body: fee}}
  script: {run: echo $ROTA_IDEMPOTENCY_KEY >> $WORK/keys}
  pay: {needs: [fee, script], uses: http, with: {url: BANK, body: "pay ${{ params.amount }}"}}`, "BANK", p.bank.URL))
	p.Apply("outer", `{params: {amount: {}}, steps: {inner: {call: {dag: inner, params: {amount: "${{ params.amount }}"}}}}}`)
	p.define(`  outer: {needs: read, call: {dag: outer, params: {amount: "${{ READ.amount }}"}}}`)
	require.Equal(t, []string{"fee", "pay 10"}, p.run("amount=10"))
	require.Empty(t, p.run("amount=10"))
	require.Equal(t, []string{"pay 12"}, p.run("amount=12"))
	require.Empty(t, p.run("amount=12"))
	require.Len(t, slices.Compact(p.Lines("keys")), 1)

	require.Equal(t, []string{"fee", "pay 14!"}, p.run("amount=14!", "--new-keys"))
	require.Equal(t, []string{"pay 14!"}, p.retry("--new-keys"))
	require.Empty(t, p.retry())
	p.Await(p.id, model.Succeeded)
	require.Empty(t, p.run("amount=14!"))
	require.Len(t, slices.Compact(p.Lines("keys")), 2)
}

func TestScriptsKeepTheirKeysUnlessNewOnesAreAskedFor(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("keys", `
steps:
  first: {run: echo $ROTA_IDEMPOTENCY_KEY >> first}
  each: {needs: first, for_each: [a, b], run: 'echo $ROTA_IDEMPOTENCY_KEY >> $ROTA_ITEM; [ ! -e $ROTA_ITEM.broken ]'}`)
	keysOf := func(file string) int { return len(slices.Compact(s.Lines(file))) }
	id := s.Rota("trigger", "keys", "--wait")

	result := s.Try("retry", id, "--from", "first", "--wait")
	require.Equal(t, id+"\n", result.Stdout)
	require.Regexp(t, `(?s)keeps its idempotency key.*--new-keys`, result.Stderr)
	require.Equal(t, []int{1, 1, 1}, []int{keysOf("first"), keysOf("a"), keysOf("b")})

	s.Write("b.broken", "")
	status, reply := s.API("POST", "/runs/"+id+"/retry", `{"from": "each", "new_keys": true}`)
	require.Equal(t, 200, status, reply)
	s.Await(id, model.Failed)
	require.Contains(t, s.Rota("logs", id, "each"), "its idempotency key has changed to "+s.Lines("a")[2])
	require.Contains(t, s.Rota("audit"), "with new idempotency keys")
	require.Equal(t, []int{1, 2, 2}, []int{keysOf("first"), keysOf("a"), keysOf("b")})

	require.NoError(t, os.Remove(s.Path("b.broken")))
	status, reply = s.Request("POST", "/runs/"+id+"/retry", "new_keys=on", "Authorization", "Bearer "+s.AdminToken(), "Content-Type", "application/x-www-form-urlencoded")
	require.Equal(t, http.StatusSeeOther, status, reply)
	s.Await(id, model.Succeeded)
	s.Rota("retry", id, "--from", "first", "--wait")
	require.Equal(t, []int{1, 2, 3}, []int{keysOf("first"), keysOf("a"), keysOf("b")})
}

func TestRunsOfFormat1KeepTheirKeys(t *testing.T) {
	t.Parallel()
	archives, err := filepath.Glob(filepath.Join(rotatest.Root(), "e2e", "data", "testdata", "*.tar.gz"))
	require.NoError(t, err)
	u, b := rotatest.NewUser(t), newBank(t)
	u.Rota("restore", archives[0])
	require.NoError(t, os.Remove(u.Path("data/restored")))
	s := u.Serve()
	runs := s.Runs("everything")
	for _, open := range []model.Run{runs[0], runs[1]} {
		s.Rota("cancel", open.ID, "--wait")
	}
	id := runs[4].ID
	for index, item := range []int{1, 2, 3} {
		sum := sha256.Sum256(fmt.Appendf(nil, `%s/each/%d/0/""/%d`, id, index, item))
		b.keys[fmt.Sprintf("%x", sum[:16])] = true
	}
	s.Apply("everything", `{retention: 36500d, steps: {each: {for_each: [4, 3, 1, 2], uses: http, with: {url: "`+b.URL+`", body: "pay ${{ item }}"}}}}`)
	s.Rota("retry", id, "--from", "each", "--latest", "--wait")
	require.Equal(t, []string{"pay 4"}, b.news())
	require.Contains(t, s.Rota("logs", id, "each"), "there is no record of that request")
}
