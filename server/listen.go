package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/rota/rota/internal/store/datadir"
)

func (s *Server) listen(ctx context.Context) (err error) {
	config := s.config
	if public, err := url.Parse(config.URL); config.URL != "" &&
		(err != nil || public.Host == "" || public.Scheme != "http" && public.Scheme != "https" || strings.Trim(public.Path, "/") != "") {
		return fmt.Errorf("--url must be like https://rota.example.com, with no path, not %q", config.URL)
	}
	if (config.TLSCert == "") != (config.TLSKey == "") {
		return errors.New("--tls-cert and --tls-key go together")
	}
	s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", config.Listen)
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%s is in use; choose another address with --listen", config.Listen)
	} else if err != nil {
		return err
	}
	listener := s.listener
	s.onStop(func() { _ = listener.Close() })
	if !s.address().IP.IsLoopback() && config.TLSCert == "" && !config.Insecure {
		return fmt.Errorf("%s can be reached from other machines, and tokens would cross the network in the clear: "+
			"add --tls-cert and --tls-key, or --insecure if a proxy or a private network protects it", config.Listen)
	}
	if config.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(config.TLSCert, config.TLSKey)
		if err != nil {
			return fmt.Errorf("load the TLS certificate: %w", err)
		}
		s.config.Hosts = slices.Concat(certificate.Leaf.DNSNames, config.Hosts)
		s.listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}})
	}
	return config.Data.Write(datadir.URL, s.LocalURL())
}

func (s *Server) address() *net.TCPAddr { return s.listener.Addr().(*net.TCPAddr) }

// LocalURL is where the CLI on this machine reaches the server.
func (s *Server) LocalURL() string {
	scheme, host := "http://", s.address().IP.String()
	if s.address().IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	if s.config.TLSCert != "" { // The name must be one that the certificate has.
		if scheme = "https://"; s.config.URL != "" {
			return s.publicURL()
		}
		if i := slices.IndexFunc(s.config.Hosts, func(name string) bool { return !strings.Contains(name, "*") }); i >= 0 {
			host = s.config.Hosts[i]
		}
	}
	return scheme + net.JoinHostPort(host, strconv.Itoa(s.address().Port))
}

func (s *Server) publicURL() string {
	if s.config.URL != "" {
		return strings.TrimRight(s.config.URL, "/")
	}
	return s.LocalURL()
}

// ownHosts lists the names that requests may come by.
func (s *Server) ownHosts() []string {
	listenHost, _, _ := net.SplitHostPort(s.config.Listen) // Listening has checked it.
	hosts := append([]string{"localhost", listenHost}, s.config.Hosts...)
	if public, err := url.Parse(s.config.URL); err == nil {
		hosts = append(hosts, public.Hostname())
	}
	if name, err := os.Hostname(); err == nil && !s.address().IP.IsLoopback() {
		hosts = append(hosts, name)
	}
	return hosts
}

// isOwnHost keeps a web page from reaching the server through a name of its own that points here.
// A bare IP address cannot be made to point elsewhere.
func isOwnHost(header string, own []string) bool {
	host, _, err := net.SplitHostPort(header)
	if err != nil {
		host = strings.Trim(header, "[]")
	}
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	_, parent, _ := strings.Cut(host, ".")
	return slices.ContainsFunc(own, func(name string) bool {
		return name != "" && (strings.EqualFold(name, host) || strings.EqualFold(name, "*."+parent))
	})
}
