package blob

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// hadoopSettings replaces the Hadoop settings of whoever runs the tests. Each property is name=value.
func hadoopSettings(t *testing.T, properties ...string) {
	text := "<configuration>"
	for _, property := range properties {
		name, value, _ := strings.Cut(property, "=")
		text += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>", name, value)
	}
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "hdfs-site.xml"), []byte(text+"</configuration>"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HADOOP_CONF_DIR", folder)
	t.Setenv("HADOOP_USER_NAME", "sluice")
}

func TestTheNameNodesOfAURL(t *testing.T) {
	hadoopSettings(t, "fs.defaultFS=hdfs://main", "dfs.nameservices=main", "dfs.ha.namenodes.main=a,b",
		"dfs.namenode.rpc-address.main.a=one:1", "dfs.namenode.rpc-address.main.b=two:2")
	for location, want := range map[string][]string{
		"hdfs://main/a":    {"one:1", "two:2"},
		"hdfs:///a":        {"one:1", "two:2"},
		"hdfs://other/a":   {"other:8020"},
		"hdfs://[::1]:9/a": {"[::1]:9"},
	} {
		if got := open(t, location).backend.(*hadoop).clients.options.Addresses; !slices.Equal(got, want) {
			t.Errorf("%s is at %q, want %q", location, got, want)
		}
	}
	t.Setenv("HADOOP_CONF_DIR", t.TempDir())
	_, err := Open("hdfs://main/a")
	wantError(t, err, "HADOOP_CONF_DIR")
}

func TestKerberosWithNoTicket(t *testing.T) {
	hadoopSettings(t, "hadoop.security.authentication=kerberos", "dfs.namenode.kerberos.principal=nn/_HOST@TEST")
	folder := t.TempDir()
	t.Setenv("KRB5_CONFIG", filepath.Join(folder, "krb5.conf"))
	t.Setenv("KRB5CCNAME", "FILE:"+filepath.Join(folder, "ticket"))
	s := open(t, "hdfs://"+listen(t, true)+"/a")
	s.wantOutOfReach("KRB5_CONFIG")
	s.must(os.WriteFile(filepath.Join(folder, "krb5.conf"), nil, 0o600))
	s.wantOutOfReach("Run kinit")
	s.must(os.WriteFile(filepath.Join(folder, "ticket"), []byte{5, 4, 0}, 0o600))
	s.wantOutOfReach("Run kinit")
}

func TestARealHDFSRefusesAnotherUser(t *testing.T) {
	onServer(t, "HDFS", func(s subject) {
		s.put("a/b", nil)
		s.Setenv("HADOOP_USER_NAME", "stranger")
		stranger := open(s.T, s.location)
		stranger.wantOutOfReach("HADOOP_USER_NAME")
		wantError(s.T, stranger.Put(s.Context(), "c", strings.NewReader(""), 0), "HADOOP_USER_NAME")
	})
}

func TestAnHDFSReadGoesOnAfterItsConnectionsBreak(t *testing.T) {
	onServer(t, "HDFS", func(s subject) {
		content := random(large)
		s.put("a", content)
		idle := s.backend.(*hadoop).clients.idle
		disconnect := idle[len(idle)-1].disconnect // of the client that Get takes
		object, err := s.Get(s.Context(), "a")
		s.must(err)
		defer object.Close()
		start := make([]byte, 1001)
		_, err = io.ReadFull(object, start)
		s.must(err)
		disconnect()
		rest, err := io.ReadAll(object)
		if err != nil || !bytes.Equal(append(start, rest...), content) {
			s.Errorf("the rest has %d bytes, with the error %v", len(rest), err)
		}
	})
}

func TestAPutOutlivesAFailoverOfTheNameNode(t *testing.T) {
	onServer(t, "HDFS", func(s subject) {
		command := os.Getenv("SLUICE_TEST_HDFS_FAILOVER")
		if command == "" {
			s.Skip("set SLUICE_TEST_HDFS_FAILOVER to a command that makes the other name node active")
		}
		for range 2 {
			content, done := random(large), false
			s.must(s.Put(s.Context(), "a", watched{content, func(end int64) error {
				if done || end < large/2 {
					return nil
				}
				done = true
				return exec.Command("sh", "-c", command).Run()
			}}, large))
			s.wantContent("a", content)
			s.wantNames("", "a")
		}
	})
}
