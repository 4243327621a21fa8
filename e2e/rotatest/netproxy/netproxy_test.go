package netproxy

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// echo answers each line with its name and that line.
func echo(t testing.TB, name string) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				lines := bufio.NewReader(conn)
				for line, err := lines.ReadString('\n'); err == nil && line != "bye\n"; line, err = lines.ReadString('\n') {
					fmt.Fprint(conn, name, line)
				}
			}()
		}
	}()
	return listener.Addr().String()
}

func start(t testing.TB, delay time.Duration) *Proxy {
	p, err := Start(echo(t, "a:"), delay)
	require.NoError(t, err)
	t.Cleanup(p.Close)
	return p
}

func dial(t testing.TB, p *Proxy) net.Conn {
	conn, err := net.Dial("tcp", p.Address())
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func ask(conn net.Conn, line string) (string, error) {
	fmt.Fprintln(conn, line)
	reply, err := bufio.NewReader(conn).ReadString('\n')
	return strings.TrimSpace(reply), err
}

func requireReply(t testing.TB, conn net.Conn, line, want string) {
	t.Helper()
	reply, err := ask(conn, line)
	require.NoError(t, err)
	require.Equal(t, want, reply)
}

func TestEachRoundTripIsDelayedAndCountedOnceWhateverItsSize(t *testing.T) {
	p := start(t, 2*time.Millisecond)
	conn, began := dial(t, p), time.Now()
	for range 20 {
		requireReply(t, conn, "x", "a:x")
	}
	require.GreaterOrEqual(t, time.Since(began), 40*time.Millisecond)
	large := strings.Repeat("x", 5<<20)
	requireReply(t, conn, large, "a:"+large)
	require.EqualValues(t, 21, p.RoundTrips())
	_, err := ask(conn, "bye")
	require.ErrorIs(t, err, io.EOF)
}

func TestOnlyNewConnectionsGoToANewTarget(t *testing.T) {
	p := start(t, 0)
	old := dial(t, p)
	requireReply(t, old, "x", "a:x")
	p.SetTarget(echo(t, "b:"))
	requireReply(t, old, "x", "a:x")
	requireReply(t, dial(t, p), "x", "b:x")
}

func TestOnlyPresentConnectionsAreSilenced(t *testing.T) {
	p := start(t, 0)
	old := dial(t, p)
	requireReply(t, old, "x", "a:x")
	p.Silence()
	require.NoError(t, old.SetDeadline(time.Now().Add(100*time.Millisecond)))
	_, err := ask(old, "bye")
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	requireReply(t, dial(t, p), "x", "a:x")
}

// BenchmarkRoundTrip shows how close the delay comes to 2 ms.
func BenchmarkRoundTrip(b *testing.B) {
	conn := dial(b, start(b, 2*time.Millisecond))
	for b.Loop() {
		requireReply(b, conn, "x", "a:x")
	}
}
