package embedded

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"time"

	"go.temporal.io/server/common/config"
)

const tlsServerName = "temporal.rota.invalid"

// keys is mutual TLS with one self-signed certificate for both ends. Its key is
// never stored, so no other process can connect.
type keys struct {
	server config.GroupTLS
	client *tls.Config
}

func newKeys() (keys, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return keys{}, err
	}
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: tlsServerName},
		DNSNames: []string{tlsServerName},
		// The key ends with the process; a change of clock must not end it sooner.
		NotBefore:             time.Unix(0, 0),
		NotAfter:              time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return keys{}, err
	}
	cert, err := x509.ParseCertificate(certDER)
	if err != nil {
		return keys{}, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return keys{}, err
	}
	roots := x509.NewCertPool()
	roots.AddCert(cert)
	certData := base64PEM("CERTIFICATE", certDER)
	return keys{
		server: config.GroupTLS{
			Server: config.ServerTLS{
				CertData:          certData,
				KeyData:           base64PEM("PRIVATE KEY", keyDER),
				ClientCAData:      []string{certData},
				RequireClientAuth: true,
			},
			Client: config.ClientTLS{ServerName: tlsServerName, RootCAData: []string{certData}},
		},
		client: &tls.Config{
			Certificates: []tls.Certificate{{Certificate: [][]byte{certDER}, PrivateKey: key}},
			RootCAs:      roots,
			ServerName:   tlsServerName,
			MinVersion:   tls.VersionTLS13,
		},
	}, nil
}

func base64PEM(kind string, der []byte) string {
	return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
