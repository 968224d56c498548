package kafka_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"

	"sluice/sinks/broker"
)

// selfSigned writes a certificate that serves as authority, server and client.
func selfSigned(t *testing.T) (broker.TLS, *tls.Config) {
	public, private, err := ed25519.GenerateKey(nil)
	check(err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true}
	der, folder := must(x509.CreateCertificate(nil, template, template, public, private)), t.TempDir()
	files := broker.TLS{CA: filepath.Join(folder, "cert"), Cert: filepath.Join(folder, "cert"), Key: filepath.Join(folder, "key")}
	check(os.WriteFile(files.Cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	check(os.WriteFile(files.Key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}), 0o600))
	pool := x509.NewCertPool()
	pool.AddCert(must(x509.ParseCertificate(der)))
	return files, &tls.Config{Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(files.Cert, files.Key))}, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert}
}

const password = "s3cret/@"

// A secured is a fixture whose settings log in over TLS, as a user without rights. Its client is the administrator's.
type secured struct {
	*fixture
	isFake bool
}

// onSecuredBrokers runs a test on kfake, and on the broker of "broker.sh secure" if there is one.
func onSecuredBrokers(t *testing.T, mechanism string, test func(secured)) {
	t.Parallel()
	login := broker.SASL{Mechanism: mechanism, User: "u" + rand.Text(), Password: password}
	if mechanism == "PLAIN" {
		login.User = "plain" // a real broker has such users in its configuration
	}
	t.Run("kfake", func(t *testing.T) {
		files, server := selfSigned(t)
		cluster := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.TLS(server), kfake.EnableSASL(), kfake.EnableACLs(), kfake.GroupMinSessionTimeout(time.Second),
			kfake.Superuser("PLAIN", "admin", password), kfake.User(mechanism, login.User, password)))
		t.Cleanup(cluster.Close)
		b := newFixture(t, broker.Settings{Brokers: cluster.ListenAddrs(), TLS: &files, SASL: &broker.SASL{Mechanism: "PLAIN", User: "admin", Password: password}})
		b.settings.SASL = new(login)
		test(secured{b, true})
	})
	home := os.Getenv("SLUICE_TEST_KAFKA_SECURE")
	if home == "" {
		return
	}
	t.Run("real Kafka", func(t *testing.T) {
		path := func(name string) string { return filepath.Join(home, "1", name) }
		address := func(name string) []string {
			return []string{"127.0.0.1:" + strings.TrimSpace(string(must(os.ReadFile(path(name)))))}
		}
		b := newFixture(t, broker.Settings{Brokers: address("port")})
		if scram, is := map[string]kadm.ScramMechanism{"SCRAM-SHA-256": kadm.ScramSha256, "SCRAM-SHA-512": kadm.ScramSha512}[mechanism]; is {
			check(must(b.admin().AlterUserSCRAMs(b.Context(), nil, []kadm.UpsertSCRAM{{User: login.User, Mechanism: scram, Iterations: 4096, Password: password}})).Error())
		}
		b.settings.Brokers, b.settings.SASL = address("secure-port"), new(login)
		b.settings.TLS = &broker.TLS{CA: path("cert.pem"), Cert: path("cert.pem"), Key: path("key.pem")}
		test(secured{b, false})
	})
}

func TestTLSAndSASLInAndOut(t *testing.T) {
	t.Parallel()
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			onSecuredBrokers(t, mechanism, func(b secured) {
				b.addSink()
				b.grant(b.documented("kafka.md", "the service", "a sink"))
				s := b.serve()
				b.send("kind=chunk name=a.csv", list(0, 3))
				b.receipt(`"status":"done"`, `"loaded":3`)
				s.stop()

				files := b.settings.TLS
				b.settings.TLS = &broker.TLS{Cert: files.Cert, Key: files.Key}
				b.wantRefused(b.TempDir(), false, "certificate")
				b.settings.TLS, b.settings.SASL.Password = files, "wrong-s3cret"
				if !b.isFake { // kfake only closes the connection
					b.wantRefused(b.TempDir(), false, "SASL_AUTHENTICATION_FAILED")
				}
				s = b.serve()
				b.until("failed", func() bool { return len(s.ended) > 0 || s.Status().Error != "" })
				if status := s.Status(); status.Connected || strings.Contains(status.Error, "s3cret") {
					b.Errorf("a wrong password gave %+v", status)
				}
			})
		})
	}
}
