package console

import (
	"strings"
	"unicode"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
)

func (v *visit) groups() []string {
	return strings.FieldsFunc(v.text("groups"), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

func (v *visit) grant() protocol.Grant {
	return protocol.Grant{Role: model.Role(v.word("role")), Groups: v.groups()}
}

// showList shows a page of the settings, unless reading it failed.
func (v *visit) showList(name, title string, data any, err error) error {
	if err != nil {
		return err
	}
	return v.show(page{Template: name, Title: title, Section: "/" + name, Data: data})
}

func (v *visit) secrets() error {
	secrets, err := v.ops.Secrets(v.ctx)
	return v.showList("secrets", "Secrets", secrets, err)
}

func (v *visit) setSecret() error {
	// As on the command line, a last newline is no part of the value.
	err := v.ops.SetSecret(v.ctx, v.word("name"), protocol.SecretRequest{Value: strings.TrimSuffix(v.text("value"), "\n"), Groups: v.groups()})
	return v.done(err, "/secrets", "Set the secret "+v.word("name")+".")
}

func (v *visit) deleteSecret() error {
	return v.done(v.ops.DeleteSecret(v.ctx, v.path("name")), "/secrets", "Deleted the secret "+v.path("name")+".")
}

func (v *visit) users() error {
	users, err := v.ops.Users(v.ctx)
	return v.showList("users", "Users", users, err)
}

func (v *visit) createUser() error {
	return v.done(v.ops.CreateUser(v.ctx, v.word("name"), v.text("password"), v.grant()), "/users", "Added "+v.word("name")+".")
}

func (v *visit) setGrant() error {
	return v.done(v.ops.SetGrant(v.ctx, v.path("name"), v.grant()), "/users", v.path("name")+" is now "+v.grant().String()+".")
}

func (v *visit) setPassword() error {
	name := v.path("name")
	if v.text("password") != v.text("again") {
		return model.Refuse(model.ErrInvalid, "the two new passwords differ")
	}
	err := v.ops.SetPassword(v.ctx, name, protocol.PasswordRequest{Password: v.text("password"), Current: v.text("current")})
	if name == v.ops.Caller.Name {
		return v.done(err, "/signin", "Your password is changed, and you are signed out everywhere.")
	}
	return v.done(err, "/users", "Set the password of "+name+".")
}

func (v *visit) deleteUser() error {
	return v.done(v.ops.DeleteUser(v.ctx, v.path("name")), "/users", "Deleted "+v.path("name")+".")
}

type tokensView struct {
	Tokens []model.Token
	// Value is that of a token that has just been made.
	Value string
}

func (v *visit) tokens() error { return v.showTokens("") }

func (v *visit) showTokens(value string) error {
	tokens, err := v.ops.Tokens(v.ctx)
	return v.showList("tokens", "Tokens", tokensView{tokens, value}, err)
}

func (v *visit) createToken() error {
	value, err := v.ops.CreateToken(v.ctx, v.word("name"), v.grant())
	if err != nil {
		return err
	}
	return v.showTokens(value)
}

func (v *visit) revokeToken() error {
	return v.done(v.ops.RevokeToken(v.ctx, v.path("name")), "/tokens", "Revoked "+v.path("name")+".")
}

type auditView struct {
	Changes []model.Change
	Before  int64
}

func (v *visit) audit() error {
	changes, err := v.ops.Audit(v.ctx, protocol.AuditFilter{Actor: v.word("actor"), Object: v.word("object"), Before: int64(v.number("before")), Limit: pageSize + 1})
	view := auditView{Changes: changes}
	if len(changes) > pageSize {
		view = auditView{changes[:pageSize], changes[pageSize-1].ID}
	}
	if err != nil {
		return err
	}
	return v.show(page{Template: "audit", Title: "Audit log", Section: "/audit", Live: true, Data: view})
}

func (v *visit) account() error {
	hasPassword, err := v.ops.HasPassword(v.ctx)
	return v.showList("account", "Your account", hasPassword, err)
}
