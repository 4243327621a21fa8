package alerts

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

func listed(u *rotatest.User, args ...string) []model.Alert {
	return rotatest.JSON[[]model.Alert](u, append([]string{"alert", "list"}, args...)...)
}

func TestOneAlertReachesEverySortOfChannelWithNoSecretInIt(t *testing.T) {
	t.Parallel()
	const password, token = "p@ss/w0rd&more", "T0KEN-in-the-url"
	s := rotatest.Serve(t, "--log-level", "debug")
	hooks := map[string]*hook{"webhook": newHook(t, nil), "slack": newHook(t, nil), "dingtalk": newHook(t, nil), "wecom": newHook(t, nil)}
	for sort, h := range hooks {
		s.Apply(sort, fmt.Sprintf("kind: channel\n%s: %s", sort, h.url))
	}
	mailbox := newMailbox(t, "none", nil)
	s.Apply("mail", fmt.Sprintf("kind: channel\nemail: {to: [ann@rota.test, gone@rota.test], from: rota@rota.test, host: 127.0.0.1, port: %d, tls: none}", mailbox.port))
	echo := newHook(t, func(w http.ResponseWriter, r *http.Request) bool {
		http.Error(w, "nothing at "+r.URL.String(), http.StatusNotFound)
		return true
	})
	s.Typing(echo.url+"/hooks/"+token).Rota("secret", "set", "ECHO")
	s.Typing(password).Rota("secret", "set", "DB")
	s.Apply("echo", "kind: channel\nslack: ${{ secrets.ECHO }}")
	s.Apply("orders", `
alerts: {to: [webhook, slack, dingtalk, wecom, mail, echo]}
steps:
  save:
    env: {DB: "${{ secrets.DB }}"}
    run: echo "$DB" > saved
  load:
    needs: save
    shards: 3
    retry: 2
    env: {OWN: "${{ secrets.DB }}"}
    run: |
      seq 1000
      printf 'split %s' "${OWN:0:5}"; sleep 0.3; echo "${OWN:5}"
      echo 'encoded p%40ss%2Fw0rd%26more'
      printf '\033[31m<!channel> @all\033[0m shard %s try %s\n' "$ROTA_SHARD_INDEX" "$ROTA_ATTEMPT"
      test "$ROTA_SHARD_INDEX" = 0
`)
	id := s.Rota("trigger", "orders")
	message := hooks["webhook"].message("orders", "failure")
	require.Equal(t, "load", message.Step)
	require.Contains(t, message.Reason, "2 of 3 shards did not succeed")
	require.Equal(t, []string{"1000", "split ***", "encoded ***", "<!channel> @all shard 1 try 2"}, message.Log[16:])
	require.Equal(t, s.URL+"/runs/"+id+"?step=load", message.Link)
	mailbox.await("RCPT TO:<ann@rota.test>", "Subject: [Rota] orders failed", "text/plain", message.Link, "shard 1 try 2")

	// A step that was not given the secret gets hold of it.
	s.Apply("indirect", `
alerts: webhook
steps:
  unused: {if: "false", run: "true", env: {DB: "${{ secrets.DB }}"}}
  leak: {run: 'echo "cannot connect with $(cat saved)" >&2; exit 1'}
`)
	s.Rota("trigger", "indirect")
	require.Equal(t, []string{"cannot connect with ***"}, hooks["webhook"].message("indirect", "failure").Log)

	rotatest.Eventually(t, "every channel has been tried", func() bool { return !strings.Contains(s.Rota("alert", "list"), "due at") })
	list := s.Rota("alert", "list")
	require.Len(t, listed(s.User, "orders"), 6)
	require.Contains(t, list, "404 Not Found: nothing at ***")
	require.Contains(t, list, "delivered, but some recipients did not get it")
	seen := append(mailbox.all(), s.Rota("alert", "list", "--json"), s.Fails("alert", "test", "echo"), s.Output())
	for _, sort := range []string{"slack", "dingtalk", "wecom"} {
		require.Len(t, hooks[sort].all(), 1)
		require.NotContains(t, hooks[sort].await(message.Link, "shard 1 try 2"), "@all")
		seen = append(seen, hooks[sort].all()...)
	}
	require.NotRegexp(t, "w0rd|"+token, strings.Join(append(seen, hooks["webhook"].all()...), "\n"))
}

func TestATestAlertSaysWhyItFails(t *testing.T) {
	t.Parallel()
	config, authority := certificate()
	u := rotatest.NewUser(t)
	s := u.With("SSL_CERT_FILE=" + u.Write("authority.pem", authority)).Serve()
	channel := func(security string, port int) {
		s.Apply("mail", fmt.Sprintf(`{kind: channel, email: {to: ann@rota.test, from: Rota <rota@rota.test>, host: 127.0.0.1, port: %d, tls: %s,
  username: rota, password: "${{ secrets.SMTP }}"}}`, port, security))
	}
	plain := newMailbox(t, "none", nil)
	channel("starttls", plain.port)
	require.Contains(t, s.Fails("alert", "test", "mail"), "there is no secret SMTP")
	s.Typing("hunter2").Rota("secret", "set", "SMTP")
	require.Contains(t, s.Fails("alert", "test", "mail"), "STARTTLS")
	require.Empty(t, plain.all())
	for _, security := range []string{"starttls", "implicit"} {
		mailbox := newMailbox(t, security, config)
		channel(security, mailbox.port)
		s.Rota("alert", "test", "mail")
		mailbox.await("AUTH PLAIN "+base64.StdEncoding.EncodeToString([]byte("\x00rota\x00hunter2")), "Subject: [Rota] test alert")
	}

	require.Contains(t, s.Fails("alert", "test", "nobody"), `there is no channel named "nobody"`)
	require.Contains(t, s.As("vi", "--role", "viewer").Fails("alert", "test", "mail"), "needs the role operator")
	require.Contains(t, s.As("op", "--role", "operator", "--group", "etl").Fails("alert", "test", "mail"), "there is no channel")
	s.Typing("hunter2").Rota("secret", "set", "SMTP", "--group", "etl")
	require.Contains(t, s.Fails("alert", "test", "mail"), "limited to the steps of some groups")
}

func TestDeliveryOutlivesAKillAndASlowChannelDelaysNoOther(t *testing.T) {
	t.Parallel()
	var mended, hanging atomic.Bool
	slow := newHook(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if mended.Load() {
			return false
		}
		hanging.Store(true)
		<-r.Context().Done()
		return true
	})
	down := newHook(t, func(w http.ResponseWriter, _ *http.Request) bool {
		broken := !mended.Load()
		if broken {
			w.WriteHeader(http.StatusBadGateway)
		}
		return broken
	})
	quick := newHook(t, nil)
	s := rotatest.Serve(t)
	for name, h := range map[string]*hook{"a-slow": slow, "down": down, "quick": quick} {
		s.Apply(name, "kind: channel\nwebhook: "+h.url)
	}
	s.Apply("job", "alerts: {to: [a-slow, down, quick]}\nsteps: {a: {run: exit 1}}")
	id := s.Rota("trigger", "job")
	rotatest.Eventually(t, "each channel has been tried", func() bool {
		return hanging.Load() && listed(s.User, "--channel", "down")[0].Tries > 0 && len(listed(s.User, "--delivery", "delivered")) == 1
	})
	require.Zero(t, listed(s.User, "--channel", "a-slow")[0].Tries, "it is still being sent")

	s.Kill()
	mended.Store(true)
	s.Start()
	rotatest.Eventually(t, "all are delivered", func() bool { return len(listed(s.User, "--delivery", "delivered")) == 3 })
	for _, h := range []*hook{slow, down, quick} {
		require.Len(t, h.all(), 1)
		require.Equal(t, id, h.message("job", "failure").Run)
	}
}

func TestRotaRunSendsNoAlert(t *testing.T) {
	t.Parallel()
	u, h := rotatest.NewUser(t), newHook(t, nil)
	u.Write("hook.yaml", "kind: channel\nwebhook: "+h.url)
	job := u.Write("job.yaml", "alerts: hook\ndeadline: 1ms\nsteps: {a: {run: 'sleep 3; exit 7'}}")
	require.Contains(t, u.Fails("run", job), "7")
	require.Empty(t, h.all())
}

func TestTheSampleChannelsAreValid(t *testing.T) {
	t.Parallel()
	rotatest.NewUser(t).Rota("validate", filepath.Join(rotatest.Root(), "examples", "channels"))
}
