package console

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol/client"
	"github.com/rota/rota/server/ops"
)

const (
	// scriptHeader marks the requests of the console's own scripts, which handle redirects themselves.
	scriptHeader = "Rota-Script"
	noticeCookie = "rota_notice"
	// The scripts set these.
	zoneCookie, themeCookie = "rota_zone", "rota_theme"
)

// visit is one request.
type visit struct {
	c   *console
	w   http.ResponseWriter
	r   *http.Request
	ctx context.Context
	ops ops.Ops // Zero on the open routes.
}

// readForm reports what FormValue would pass over: a form that was cut short must not be taken for an empty one.
func (v *visit) readForm() error {
	if err := v.r.ParseForm(); err != nil {
		return model.Refuse(model.ErrInvalid, "the request cannot be read: %v", err)
	}
	return nil
}

func (v *visit) path(name string) string { return v.r.PathValue(name) }

// text reads a field of the form or the query. Browsers send every line ending as CR LF.
func (v *visit) text(name string) string {
	return strings.ReplaceAll(v.r.Form.Get(name), "\r\n", "\n")
}

func (v *visit) word(name string) string { return strings.TrimSpace(v.text(name)) }

func (v *visit) checked(name string) bool { return v.text(name) != "" }

// number reads a field that only the console's own links and number boxes fill in. It is 0 if it is no count.
func (v *visit) number(name string) int {
	n, _ := strconv.Atoi(v.word(name))
	return max(n, 0)
}

func (v *visit) byScript() bool { return v.r.Header.Get(scriptHeader) != "" }

func (v *visit) cookie(name string) string {
	cookie, err := v.r.Cookie(name)
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(cookie.Value)
	return value
}

// setCookie deletes the cookie if the value is empty.
func (v *visit) setCookie(name, value string, life time.Duration) {
	if value == "" {
		life = -time.Second
	}
	http.SetCookie(v.w, &http.Cookie{
		Name: name, Value: url.QueryEscape(value), Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: v.r.TLS != nil || strings.HasPrefix(v.c.Service.URL, "https:"),
	})
}

// zone is the one that the visitor reads times in.
func (v *visit) zone() *time.Location {
	if zone, err := time.LoadLocation(v.cookie(zoneCookie)); err == nil && zone != time.Local {
		return zone
	}
	return time.UTC
}

// done ends a change: if it went well, by going to a page that shows a notice.
func (v *visit) done(err error, path, notice string) error {
	if err != nil {
		return err
	}
	if notice != "" {
		v.setCookie(noticeCookie, notice, time.Minute)
	}
	v.w.Header().Set("Location", path)
	if v.byScript() {
		v.w.WriteHeader(http.StatusNoContent)
	} else {
		v.w.WriteHeader(http.StatusSeeOther)
	}
	return nil
}

// next is where the visitor asked to go afterwards, if that is a page of this server.
func (v *visit) next(otherwise string) string { return cmp.Or(localPath(v.text("next")), otherwise) }

// localPath returns "" for anything that a browser could take for another site.
func localPath(text string) string {
	if _, err := url.Parse(text); err != nil || !strings.HasPrefix(text, "/") || strings.HasPrefix(text, "//") ||
		strings.ContainsFunc(text, func(r rune) bool { return r == '\\' || r <= ' ' }) {
		return ""
	}
	return text
}

var pathOf = client.Path

func (v *visit) notFound() error {
	return model.Refuse(model.ErrNotFound, "there is no such page")
}

// fail shows why a request was not met. The script that sends forms puts that into the form, and keeps what was typed.
func (v *visit) fail(err error) {
	status, message := model.StatusOf(err), err.Error()
	switch {
	case v.ctx.Err() != nil:
		return
	case !model.Refused(err):
		v.c.Log.Error("a page failed", "path", v.r.URL.Path, "error", err)
		message = "the server could not do that; its log says why"
	case status == http.StatusUnauthorized && v.r.Method == http.MethodGet && strings.Contains(v.r.Header.Get("Accept"), "text/html"):
		_ = v.done(nil, "/signin?"+url.Values{"next": {v.r.URL.RequestURI()}}.Encode(), "")
		return
	}
	if err := v.show(page{Template: "refusal", Title: http.StatusText(status), Status: status, Data: message}); err != nil {
		v.c.Log.Error("a page failed", "path", v.r.URL.Path, "error", err)
		http.Error(v.w, message, status)
	}
}
