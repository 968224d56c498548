//go:build unix

package clustertest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/rogpeppe/go-internal/testscript"

	"sluice/cmd/internal/cli"
)

var realServers = flag.Bool("real", false, "use, and kill, the servers of the SLUICE_TEST variables")

// TestMain puts this binary on the path as sluice.
func TestMain(m *testing.M) {
	check(flag.Set("test.parallel", "6")) // the tests mostly wait. The command line is parsed later, and wins
	toxics.Register("relay", new(relay))
	testscript.Main(m, map[string]func(){"sluice": func() { os.Exit(cli.Main(os.Args[1:], time.Now)) }})
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// sized returns the first value on kfake, and the second with -real.
func sized[T any](short, full T) T {
	if *realServers {
		return full
	}
	return short
}

// patience bounds every wait. It is far above any time that the cluster should need, so a slow machine fails no test.
const patience = 2 * time.Minute

// eventually waits until problem returns nil.
func eventually(t *testing.T, problem func() error) {
	t.Helper()
	for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		err := problem()
		if err == nil {
			return
		}
		if t.Failed() || time.Since(start) > patience {
			t.Fatalf("after %v: %v", since(start), err)
		}
	}
}

func since(start time.Time) time.Duration { return time.Since(start).Round(10 * time.Millisecond) }

var (
	firstPort = 10_000 + rand.Int32N(20_000)
	portsUsed atomic.Int32
)

// freeAddress returns a port below those that the system hands out, so that it stays free while its server is down.
func freeAddress() string {
	for {
		if port := int(firstPort + portsUsed.Add(1)); canBind(port) {
			return fmt.Sprint("127.0.0.1:", port)
		}
	}
}

// canBind does not listen. A process that another test starts meanwhile would share the listener for a moment, and keep the port busy.
func canBind(port int) bool {
	socket := must(syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0))
	defer syscall.Close(socket)
	syscall.CloseOnExec(socket)
	check(syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	return syscall.Bind(socket, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}) == nil
}
