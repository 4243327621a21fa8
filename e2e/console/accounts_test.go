package console_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
)

func TestAccounts(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	boss := visitorAs(t, s, s.User)
	signIn := func(t *testing.T, name string) visitor {
		v := newVisitor(t, s)
		v.post("/signin", "name", name, "password", password).is(t, http.StatusOK, "Overview")
		return v
	}
	newUser := func(t *testing.T, name, role string) visitor {
		boss.post("/users", "name", name, "password", password, "role", role).is(t, http.StatusOK, "Added "+name)
		return signIn(t, name)
	}

	t.Run("a link works once", func(t *testing.T) {
		link := strings.TrimPrefix(s.Rota("ui"), s.URL)
		newVisitor(t, s).send(http.MethodHead, link, "")
		newVisitor(t, s).send(http.MethodGet, "/", "", "Cookie", "rota_session="+strings.SplitAfter(link, "=")[1]).is(t, http.StatusUnauthorized)
		require.Equal(t, "/runs", newVisitor(t, s).get(link+"&next=/runs").is(t, http.StatusOK).Path)
		newVisitor(t, s).get(link).is(t, http.StatusUnauthorized, "has been used")
	})
	t.Run("signing in leads to no other site", func(t *testing.T) {
		for _, next := range []string{"//rota.invalid", "https://rota.invalid", `/\rota.invalid`, "/\t/rota.invalid", "javascript:alert(1)"} {
			got := boss.send(http.MethodGet, "/signin?next="+escape(next), "", "Rota-Script", "1")
			require.Equal(t, "/", got.Header.Get("Location"), next)
		}
	})
	t.Run("guessing is throttled", func(t *testing.T) {
		newUser(t, "guessed", "viewer")
		v := newVisitor(t, s)
		rotatest.Eventually(t, "tries are refused", func() bool {
			return v.post("/signin", "name", "guessed", "password", "a wrong guess").Status == http.StatusForbidden
		})
		v.post("/signin", "name", "guessed", "password", password).is(t, http.StatusForbidden, "Too many tries")
		v.post("/signin", "name", "nobody", "password", password).is(t, http.StatusUnauthorized, "The name or the password is wrong")
	})
	t.Run("a new password needs the old, and ends every session", func(t *testing.T) {
		here, there := newUser(t, "lee", "viewer"), signIn(t, "lee")
		const fresh = "battery staple"
		here.post("/users/lee/password", "current", "not it", "password", fresh, "again", fresh).is(t, http.StatusForbidden)
		here.post("/users/lee/password", "current", password, "password", fresh, "again", "a slip").is(t, http.StatusUnprocessableEntity)
		here.post("/users/lee/password", "current", password, "password", fresh, "again", fresh).is(t, http.StatusOK, "Your password is changed")
		there.get("/").is(t, http.StatusUnauthorized)
		there.post("/signin", "name", "lee", "password", fresh).is(t, http.StatusOK, "Overview")
	})
	t.Run("signing out ends the session on the server", func(t *testing.T) {
		v := newUser(t, "sam", "viewer")
		request, err := http.NewRequest(http.MethodGet, s.URL, nil)
		require.NoError(t, err)
		session := v.Jar.Cookies(request.URL)[0].String()
		newVisitor(t, s).send(http.MethodGet, "/", "", "Cookie", session).is(t, http.StatusOK)
		v.post("/signout").is(t, http.StatusOK, "You have signed out")
		newVisitor(t, s).send(http.MethodGet, "/", "", "Cookie", session).is(t, http.StatusUnauthorized)
	})
	t.Run("rights change at once, and not one's own", func(t *testing.T) {
		v := newUser(t, "kim", "admin")
		v.post("/users/kim/grant", "role", "viewer").is(t, http.StatusConflict)
		v.post("/users/kim/delete").is(t, http.StatusConflict)
		boss.post("/users/kim/grant", "role", "admin", "groups", "hr, sales").is(t, http.StatusOK, "admin for hr, sales")
		v.get("/users").is(t, http.StatusForbidden)
		boss.post("/users/kim/delete").is(t, http.StatusOK)
		boss.post("/users", "name", "kim", "role", "admin").is(t, http.StatusOK)
		v.get("/").is(t, http.StatusUnauthorized)
		require.Regexp(t, `(?s)admin +deleted user.*admin +changed user.*kim +signed in.*admin +created user`, s.Rota("audit", "--object", "kim"))
	})
	t.Run("a token is shown once, and no credential is stored", func(t *testing.T) {
		token := regexp.MustCompile(`rota_[a-z0-9]{26}`).FindString(boss.post("/tokens", "name", "robot", "role", "viewer").Text)
		robot := s.With("ROTA_SERVER="+s.URL, "ROTA_TOKEN="+token)
		v := visitorAs(t, s, robot)
		boss.post("/secrets", "name", "DSN", "value", "a hidden value").is(t, http.StatusOK, "Set the secret DSN")
		stored := s.Read("data/rota.db") + s.Read("data/rota.db-wal") + s.Output() + boss.get("/tokens").Text + boss.get("/secrets").Text + boss.get("/audit").Text
		require.Contains(t, stored, "$2a$")
		for _, credential := range []string{token, password, "a hidden value"} {
			require.False(t, strings.Contains(stored, credential), credential)
		}
		boss.post("/tokens/robot/delete").is(t, http.StatusOK)
		require.Contains(t, robot.Fails("dags"), "revoked")
		v.get("/").is(t, http.StatusUnauthorized)
	})
	t.Run("other sites are refused", func(t *testing.T) {
		for _, header := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://rota.invalid"}, {"Host", "rota.invalid"}} {
			for _, path := range []string{"/tokens", "/signin", "/signout", "/api/v1/tokens", "/temporal/api/v1/x"} {
				boss.send(http.MethodPost, path, "name=planted&role=admin", append(header, "Authorization", "Bearer "+s.AdminToken())...).is(t, http.StatusForbidden)
			}
		}
		for _, path := range []string{"/", "/signin", "/temporal/", "/api/v1/dags"} {
			boss.send(http.MethodGet, path, "", "Host", "rota.invalid").is(t, http.StatusForbidden, "does not go by the name")
		}
		boss.get("/api/v1/dags").is(t, http.StatusUnauthorized) // The API takes no cookie.
		require.NotContains(t, s.Rota("token", "list"), "planted")
		policy := boss.get("/").Header.Get("Content-Security-Policy")
		require.Contains(t, policy, "frame-ancestors 'none'")
		require.NotContains(t, policy, "unsafe")
	})
}
