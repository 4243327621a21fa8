package location

import (
	"encoding/pem"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/rota/rota/internal/rclonetest"
)

func look(t *testing.T, name string, connection Connection) error {
	c := Client{Connection: connection}
	defer c.Close()
	_, err := c.Stat(t.Context(), name)
	return err
}

func TestSFTPChecksTheHostAndTheUser(t *testing.T) {
	t.Parallel()
	s := rclonetest.SFTP(t)
	name, host := s.Put(t, "a.csv", ""), ssh.FingerprintSHA256(s.HostKey)
	otherKey, other := rclonetest.NewKey(t)
	raw, err := ssh.ParseRawPrivateKey([]byte(s.PrivateKey))
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKeyWithPassphrase(raw, "", []byte("open"))
	require.NoError(t, err)
	locked, line := string(pem.EncodeToMemory(block)), string(ssh.MarshalAuthorizedKey(s.HostKey))

	for _, known := range []string{
		host, line, "256 " + host + " root@host (ED25519)", "# a comment\r\n[host]:22,10.0.0.1 " + line, ssh.FingerprintSHA256(other) + "\n" + host,
		ssh.FingerprintSHA256(s.OtherHostKey),
	} {
		assert.NoError(t, look(t, name, Connection{Password: s.Password, HostKey: known}), known)
	}
	assert.NoError(t, look(t, s.URL+"/~/a.csv", Connection{PrivateKey: s.PrivateKey, HostKey: host}))
	assert.NoError(t, look(t, name, Connection{PrivateKey: locked, Passphrase: "open", HostKey: host}))

	for _, test := range []struct {
		c    Connection
		says string
	}{
		{Connection{Password: s.Password}, `is not known: check with the server's owner that it is this one, and set connection.host_key: "` + host + `"`},
		{Connection{Password: s.Password, HostKey: ssh.FingerprintSHA256(other)}, "is not the one in connection.host_key"},
		{Connection{Password: "wrong", HostKey: host}, "refused the user vendor"},
		{Connection{PrivateKey: otherKey, HostKey: host}, "refused the user vendor"},
		{Connection{PrivateKey: locked, HostKey: host}, "connection.passphrase does not open it"},
		{Connection{PrivateKey: "/home/me/.ssh/id_rsa", HostKey: host}, "must be the whole text of a private key"},
	} {
		err := look(t, name, test.c)
		assert.ErrorContains(t, err, test.says)
		assert.True(t, Refused(err), test.says)
	}
}

func TestS3SaysWhyItRefuses(t *testing.T) {
	t.Parallel()
	s := rclonetest.S3(t)
	right := Connection{Endpoint: s.Endpoint, AccessKeyID: s.AccessKeyID, SecretAccessKey: s.SecretAccessKey}
	wrong := right
	wrong.SecretAccessKey = "wrong"
	for says, err := range map[string]error{"SignatureDoesNotMatch": look(t, s.Put(t, "a.csv", ""), wrong), "NoSuchBucket": look(t, "s3://other/a.csv", right)} {
		assert.ErrorContains(t, err, says)
		assert.True(t, Refused(err), says)
	}
}
