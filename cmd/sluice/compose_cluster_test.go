package main

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"go.yaml.in/yaml/v3"
)

func TestTheConfigurationThatComposeMountsInACluster(t *testing.T) {
	t.Parallel()
	var compose struct {
		Services map[string]struct {
			Environment map[string]string
			Volumes     []string
		}
	}
	check(yaml.Unmarshal(must(os.ReadFile("../../docker-compose.yml")), &compose))
	kafka := must(kfake.NewCluster(kfake.NumBrokers(3)))
	t.Cleanup(kafka.Close)
	image, brokers, store := string(must(os.ReadFile("../../Dockerfile"))), kafka.ListenAddrs(), t.TempDir()
	database := cmp.Or(os.Getenv("SLUICE_TEST_POSTGRES_URL"), "file:"+t.TempDir())
	var s *server
	for _, name := range []string{"sluice-a", "sluice-b", "sluice-c"} {
		w, node, address := newWorkplace(t), compose.Services[name], freeAddress()
		configuration := strings.Split(node.Volumes[0], ":")
		w.wantIn(image, "SLUICE_CONFIG="+configuration[1]+" ")
		w.wantIn(image, "--chown=nonroot:nonroot /empty "+node.Environment["STORE"]+"\n")
		w.wantIn(node.Volumes[1], "store:"+node.Environment["STORE"])
		w.wantIn(node.Environment["ADVERTISE"], "//"+name+":8080")
		here := map[string]string{
			"SLUICE_TOKEN": operatorToken, "CRM_URL": database, "KAFKA_1": brokers[0], "KAFKA_2": brokers[1], "KAFKA_3": brokers[2],
			"STORE": store, "NODE": node.Environment["NODE"], "ADVERTISE": "http://" + address,
		}
		for variable := range node.Environment {
			w.env[variable] = here[variable]
		}
		w.env["SLUICE_CONFIG"] = must(filepath.Abs("../../" + configuration[0]))
		s = w.serve("--listen", address)
		w.eventually("passed the image's health check", func() bool { return w.command("status").Run() == nil })
	}
	s.eventually("joined", func() bool { return strings.Count(s.sluice("cluster", "status"), "follows") == 2 })
	s.want(401, "", "GET /v1/batches", "")
	s.want(200, `"ok":5`, "POST /v1/batches?name=a.csv&batch=clustered", numbers(100, 105), asOperator)
	s.want(200, `"loaded":5`, "GET /v1/batches/clustered/wait?for=1m", "", asOperator)
}
