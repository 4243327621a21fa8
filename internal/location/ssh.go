package location

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/rota/rota/internal/idleconn"
)

var fingerprint = regexp.MustCompile(`SHA256:[A-Za-z0-9+/]{43}`)

// fingerprints reads host keys as ssh, ssh-keygen -l, ssh-keyscan and known_hosts write them, a line each.
func fingerprints(text string) (all []string, err error) {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		found := fingerprint.FindAllString(line, -1)
		// The hosts that start a line of known_hosts pass for an authorized key's options.
		if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err == nil {
			found = []string{ssh.FingerprintSHA256(key)}
		}
		switch {
		case line == "" || strings.HasPrefix(line, "#"):
		case found == nil || strings.HasPrefix(line, "@"):
			return nil, errors.New("must be a fingerprint such as SHA256:nThb..., or a public key such as ssh-ed25519 AAAA..., one on each line")
		default:
			all = append(all, found...)
		}
	}
	return all, nil
}

// hostKeyKinds are in the order in which OpenSSH prefers them.
var hostKeyKinds = [][]string{
	{ssh.KeyAlgoED25519},
	{ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521},
	{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA},
}

type unknownHostKey struct{ ssh.PublicKey }

func (k unknownHostKey) Error() string { return ssh.FingerprintSHA256(k) }

// signIn sends no credential before the host's key has matched. A server shows one of its keys at a time,
// and a fingerprint does not say of which kind it is, so each kind gets its turn. The one that matched goes first next time.
func (s *sftpServer) signIn(ctx context.Context) (*ssh.Client, error) {
	trusted, err := fingerprints(s.connection.HostKey)
	if err != nil {
		return nil, refusal{fmt.Errorf("connection.host_key %w", err)}
	}
	config := &ssh.ClientConfig{User: s.user, HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
		if !slices.Contains(trusted, ssh.FingerprintSHA256(key)) {
			return unknownHostKey{key}
		}
		s.hostKeyType = key.Type()
		return nil
	}}
	if config.Auth, err = s.connection.authMethods(); err != nil {
		return nil, refusal{err}
	}
	kinds := slices.Clone(hostKeyKinds)
	if i := slices.IndexFunc(kinds, func(kind []string) bool { return slices.Contains(kind, s.hostKeyType) }); i > 0 {
		kinds[0], kinds[i] = kinds[i], kinds[0]
	}
	var shown []string
	for range hostKeyKinds {
		config.HostKeyAlgorithms = slices.Concat(kinds...)
		client, err := handshake(ctx, s.hostPort(), config)
		key, unknown := errors.AsType[unknownHostKey](err)
		if _, noOther := errors.AsType[*ssh.AlgorithmNegotiationError](err); noOther && shown != nil {
			break
		} else if !unknown {
			return client, s.explainSignIn(err)
		}
		shown = append(shown, key.Error())
		kinds = slices.DeleteFunc(kinds, func(kind []string) bool { return slices.Contains(kind, key.Type()) })
		if trusted == nil {
			return nil, refusal{fmt.Errorf("the host key of %s is not known: check with the server's owner that it is this one, and set connection.host_key: %q", s.host, shown[0])}
		}
	}
	return nil, refusal{fmt.Errorf("the host key of %s is not the one in connection.host_key, so this may be another server: "+
		"only if its owner confirms the new key, set connection.host_key: %q", s.host, shown[0])}
}

func (s *sftpServer) explainSignIn(err error) error {
	switch {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), "unable to authenticate"): // The library has no type for it.
		return refusal{fmt.Errorf("%s refused the user %s: check the name, and connection.password or connection.private_key", s.host, s.user)}
	case errors.As(err, new(*ssh.AlgorithmNegotiationError)):
		return refusal{fmt.Errorf("connect to %s: %w", s.host, err)}
	}
	return fmt.Errorf("connect to %s: %w", s.host, err)
}

func handshake(ctx context.Context, address string, config *ssh.ClientConfig) (*ssh.Client, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, idleconn.ConnectTimeout, fmt.Errorf("no answer in %s", idleconn.ConnectTimeout))
	defer cancel()
	conn, err := idleconn.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	session, channels, requests, err := ssh.NewClientConn(conn, address, config)
	if !stop() {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, err
	}
	client := ssh.NewClient(session, channels, requests)
	go keepAlive(client)
	return client, nil
}

// keepAlive keeps a connection from seeming idle while, say, a query is slow to give its first row.
func keepAlive(client *ssh.Client) {
	closed := make(chan error, 1)
	go func() { closed <- client.Wait() }()
	for {
		select {
		case <-closed:
			return
		case <-time.After(idleconn.Timeout / 4):
			_, _, _ = client.SendRequest("keepalive@openssh.com", true, nil) // Any answer will do, and with none the connection ends.
		}
	}
}

func (c Connection) authMethods() (methods []ssh.AuthMethod, err error) {
	if c.PrivateKey != "" {
		key := []byte(strings.TrimSpace(c.PrivateKey))
		signer, err := ssh.ParsePrivateKey(key)
		if errors.As(err, new(*ssh.PassphraseMissingError)) {
			if signer, err = ssh.ParsePrivateKeyWithPassphrase(key, []byte(c.Passphrase)); err != nil {
				return nil, errors.New("connection.private_key is encrypted, and connection.passphrase does not open it")
			}
		} else if err != nil {
			return nil, errors.New("connection.private_key must be the whole text of a private key in OpenSSH's or PEM format, from -----BEGIN on, with its line breaks")
		}
		methods = append(methods, ssh.PublicKeys(signer))
	}
	if c.Password != "" { // Many servers ask for a password only as a prompt.
		methods = append(methods, ssh.Password(c.Password), ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) ([]string, error) {
			return slices.Repeat([]string{c.Password}, len(questions)), nil
		}))
	}
	return methods, nil
}
