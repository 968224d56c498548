package kafka_test

import (
	"crypto/ed25519"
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

	"github.com/twmb/franz-go/pkg/kfake"

	"sluice/sinks"
	"sluice/sinks/broker"
	"sluice/stream"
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

func TestTLSAndSASLInAndOut(t *testing.T) {
	t.Parallel()
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			files, server := selfSigned(t)
			cluster := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.TLS(server), kfake.EnableSASL(), kfake.Superuser(mechanism, "me", "s3cret/@")))
			t.Cleanup(cluster.Close)
			b := newFixture(t, broker.Settings{Brokers: cluster.ListenAddrs(), TLS: &files, SASL: &broker.SASL{Mechanism: mechanism, User: "me", Password: "s3cret/@"}})
			sink, profile := sinks.DefaultSettings(), b.engine.Profiles["nps"]
			sink.URL, profile.Deliver = b.settings.Cluster().URL(), []stream.Target{{Sink: "out", Table: "calls"}}
			b.engine.Sinks, b.engine.Profiles["nps"] = map[string]sinks.Settings{"out": sink}, profile
			s := b.serve()
			b.send("kind=chunk name=a.csv", list(0, 3))
			b.receipt(`"status":"done"`, `"loaded":3`)
			s.stop()

			b.settings.TLS = &broker.TLS{Cert: files.Cert, Key: files.Key}
			if err := <-b.serve().ended; err == nil || !strings.Contains(err.Error(), "certificate") {
				t.Errorf("an unknown authority gave %v", err)
			}
			b.settings.TLS, b.settings.SASL.Password = &files, "wrong-s3cret"
			s = b.serve()
			b.until("failed", func() bool { return len(s.ended) > 0 || s.Status().Error != "" })
			if status := s.Status(); status.Connected || strings.Contains(status.Error, "s3cret") {
				t.Errorf("a wrong password gave %+v", status)
			}
		})
	}
}
