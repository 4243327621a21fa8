package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/rota/rota/internal/model"
)

// OIDC describes an identity provider.
type OIDC struct {
	Issuer, ClientID, ClientSecret string
	// Newcomers is the role of those whom no admin has added. With none they are refused.
	Newcomers model.Role
}

const (
	oidcCallback  = "/signin/oidc/callback"
	journeyCookie = "rota_oidc"
	journeyLife   = 10 * time.Minute
)

// journey is what the browser keeps while it is at the provider, so that any server can take it back.
type journey struct{ State, Nonce, Verifier, Next string }

type provider struct {
	OIDC
	callback string
}

func newProvider(config OIDC, callback string) (*provider, error) {
	switch {
	case config == OIDC{}:
		return nil, nil
	case config.Issuer == "" || config.ClientID == "":
		return nil, errors.New("signing in by OIDC needs both --oidc-issuer and --oidc-client-id")
	case config.Newcomers != "" && !slices.Contains(model.PeopleRoles, config.Newcomers):
		return nil, fmt.Errorf("--oidc-role is viewer, operator, editor or admin, not %q", config.Newcomers)
	}
	return &provider{config, callback}, nil
}

// discover asks the provider at each sign-in, so that its being down never keeps the scheduler from starting.
func (p *provider) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	remote, err := oidc.NewProvider(ctx, p.Issuer)
	if err != nil {
		return nil, nil, err
	}
	return remote, &oauth2.Config{
		ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: remote.Endpoint(),
		RedirectURL: p.callback, Scopes: []string{oidc.ScopeOpenID, "email"},
	}, nil
}

func (req *request) providerContext() context.Context {
	return oidc.ClientContext(req.ctx, &http.Client{Timeout: 15 * time.Second})
}

func (req *request) leaveForProvider() error {
	if req.c.provider == nil {
		return req.notFound()
	}
	j := journey{rand.Text(), rand.Text(), oauth2.GenerateVerifier(), req.next("/")}
	_, client, err := req.c.provider.discover(req.providerContext())
	if err != nil {
		return req.providerFailed(j, err)
	}
	kept, err := json.Marshal(j)
	req.setCookie(journeyCookie, string(kept), journeyLife)
	return req.done(err, client.AuthCodeURL(j.State, oidc.Nonce(j.Nonce), oauth2.S256ChallengeOption(j.Verifier)), "")
}

func (req *request) returnFromProvider() error {
	if req.c.provider == nil {
		return req.notFound()
	}
	var j journey
	if json.Unmarshal([]byte(req.cookie(journeyCookie)), &j) != nil || j.State == "" || j.State != req.text("state") {
		return req.askToSignIn("/", model.Refuse(model.ErrUnauthorized, "this sign-in was not started in this browser, or took too long; try again"))
	}
	req.setCookie(journeyCookie, "", 0)
	j.Next = cmp.Or(localPath(j.Next), "/")
	if refusal := req.text("error"); refusal != "" {
		return req.askToSignIn(j.Next, model.Refuse(model.ErrUnauthorized, "the provider refused: %s", cmp.Or(req.text("error_description"), refusal)))
	}
	who, err := req.c.provider.identify(req.providerContext(), req.text("code"), j)
	if err != nil {
		return req.providerFailed(j, err)
	}
	if strings.Trim(string(who.Verified), `"`) != "true" { // Some providers send it as text.
		return req.askToSignIn(j.Next, model.Refuse(model.ErrForbidden, "the provider has not verified your email address"))
	}
	session, err := req.c.Service.SignInWithIdentity(req.ctx, who.Subject, who.Email, req.c.provider.Newcomers)
	return req.enter(session, err, j.Next)
}

func (req *request) providerFailed(j journey, err error) error {
	req.c.Log.Warn("a sign-in by OIDC failed", "error", err)
	return req.askToSignIn(j.Next, model.Refuse(model.ErrUnauthorized, "the provider gave no answer that can be accepted; the server's log says why"))
}

type identity struct {
	Subject  string          `json:"sub"`
	Email    string          `json:"email"`
	Verified json.RawMessage `json:"email_verified"`
}

func (p *provider) identify(ctx context.Context, code string, j journey) (who identity, err error) {
	remote, client, err := p.discover(ctx)
	if err != nil {
		return who, err
	}
	tokens, err := client.Exchange(ctx, code, oauth2.VerifierOption(j.Verifier))
	if err != nil {
		return who, err
	}
	signed, _ := tokens.Extra("id_token").(string)
	token, err := remote.VerifierContext(ctx, &oidc.Config{ClientID: p.ClientID}).Verify(ctx, signed)
	if err != nil {
		return who, err
	}
	if token.Nonce != j.Nonce || token.Subject == "" {
		return who, errors.New("the ID token has the wrong nonce, or no subject")
	}
	if err := token.Claims(&who); err != nil || who.Email != "" && who.Verified != nil {
		return who, err
	}
	// The standard lets a provider keep the address out of the ID token.
	info, err := remote.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return who, err
	}
	if info.Subject != token.Subject {
		return who, errors.New("the user info is of another subject than the ID token")
	}
	return identity{info.Subject, info.Email, fmt.Append(nil, info.EmailVerified)}, nil
}
