// Package rclonetest gives a test a real S3 or SFTP server on loopback: rclone, serving a temporary folder.
//
// A test is skipped if rclone is not on PATH, or fails if CI is set.
package rclonetest

import (
	"bufio"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
)

// Server is what both kinds have.
type Server struct {
	// Dir holds the files below URL. A test may read and write it directly.
	Dir string
	// URL is s3://bucket or sftp://user@host:port.
	URL string
	// Connection is the mapping with which a step reaches it.
	Connection map[string]string
	*Relay
}

// S3Server has one bucket.
type S3Server struct {
	Server
	Endpoint, Bucket, AccessKeyID, SecretAccessKey string
}

// S3 starts a server.
func S3(t testing.TB) S3Server {
	t.Helper()
	root := t.TempDir()
	s := S3Server{Bucket: "bucket", AccessKeyID: "id" + rand.Text(), SecretAccessKey: "secret" + rand.Text()}
	s.Dir, s.URL = filepath.Join(root, s.Bucket), "s3://"+s.Bucket
	require.NoError(t, os.Mkdir(s.Dir, 0o777))
	s.Relay = serve(t, "s3", root, "--auth-key", s.AccessKeyID+","+s.SecretAccessKey)
	s.Endpoint = "http://" + s.Address
	s.Connection = map[string]string{"endpoint": s.Endpoint, "access_key_id": s.AccessKeyID, "secret_access_key": s.SecretAccessKey}
	return s
}

// Env holds the variables that lead the AWS SDK to this server, and to no other.
func (s S3Server) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.Endpoint, "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=" + s.AccessKeyID, "AWS_SECRET_ACCESS_KEY=" + s.SecretAccessKey,
	}
}

// SFTPServer has one user, with a password and a key.
type SFTPServer struct {
	Server
	Password, PrivateKey string
	// HostKey is the one that OpenSSH would be shown. OtherHostKey is of another kind.
	HostKey, OtherHostKey ssh.PublicKey
}

// SFTP starts a server.
func SFTP(t testing.TB) SFTPServer {
	t.Helper()
	keys := t.TempDir()
	s := SFTPServer{Password: "password" + rand.Text()}
	hostKey, hostPublic := NewKey(t)
	userKey, userPublic := NewKey(t)
	s.Dir, s.PrivateKey, s.HostKey = t.TempDir(), userKey, hostPublic
	require.NoError(t, os.WriteFile(filepath.Join(keys, "host"), []byte(hostKey), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(keys, "authorized"), ssh.MarshalAuthorizedKey(userPublic), 0o600))
	other, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	hostKey, s.OtherHostKey = encodeKey(t, other)
	require.NoError(t, os.WriteFile(filepath.Join(keys, "other"), []byte(hostKey), 0o600))
	s.Relay = serve(t, "sftp", s.Dir, "--user", "vendor", "--pass", s.Password,
		"--key", filepath.Join(keys, "host"), "--key", filepath.Join(keys, "other"), "--authorized-keys", filepath.Join(keys, "authorized"))
	s.URL = "sftp://vendor@" + s.Address
	s.Connection = map[string]string{"password": s.Password, "host_key": ssh.FingerprintSHA256(s.HostKey)}
	return s
}

// NewKey returns a private key as ssh-keygen writes it, and its public key.
func NewKey(t testing.TB) (string, ssh.PublicKey) {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	return encodeKey(t, private)
}

func encodeKey(t testing.TB, private crypto.Signer) (string, ssh.PublicKey) {
	block, err := ssh.MarshalPrivateKey(private, "")
	require.NoError(t, err)
	key, err := ssh.NewPublicKey(private.Public())
	require.NoError(t, err)
	return string(pem.EncodeToMemory(block)), key
}

var listening = regexp.MustCompile(`127\.0\.0\.1:[1-9]\d*`)

func serve(t testing.TB, protocol, dir string, flags ...string) *Relay {
	t.Helper()
	program, err := exec.LookPath("rclone")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("rclone is not installed")
	}
	require.NoError(t, err)
	command := exec.Command(program, append([]string{
		"serve", protocol, dir, "--addr", "127.0.0.1:0", "--config", "", "--cache-dir", t.TempDir(), "--dir-cache-time", "0s",
	}, flags...)...)
	command.Env = []string{} // rclone reads its flags from variables too.
	log, err := command.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	var said strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(log, &said)); lines.Scan(); {
		if address := listening.FindString(lines.Text()); address != "" {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return newRelay(t, address)
		}
	}
	t.Fatalf("rclone did not start: %s", said.String())
	return nil
}

// OnEach runs a test on a new server of each kind, and on a local folder, which has no Relay.
func OnEach(t *testing.T, test func(*testing.T, Server)) {
	t.Parallel()
	for kind, start := range map[string]func(*testing.T) Server{
		"local": func(t *testing.T) Server { dir := t.TempDir(); return Server{Dir: dir, URL: dir} },
		"s3":    func(t *testing.T) Server { return S3(t).Server },
		"sftp":  func(t *testing.T) Server { return SFTP(t).Server },
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}
