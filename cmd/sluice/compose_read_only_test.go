package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestAReadOnlyContainerCanWriteTemporaryFiles(t *testing.T) {
	t.Parallel()
	var compose struct {
		Services map[string]struct {
			Build   string
			Volumes []string
		}
	}
	check(yaml.Unmarshal(must(os.ReadFile("../../docker-compose.yml")), &compose))
	folder := "/tmp"
	if found := regexp.MustCompile(`(?m)^ENV .*\bTMPDIR=(\S+)`).FindSubmatch(must(os.ReadFile("../../Dockerfile"))); found != nil {
		folder = string(found[1])
	}
	for name, service := range compose.Services {
		if service.Build != "" && !slices.ContainsFunc(service.Volumes, func(mount string) bool { return strings.HasSuffix(mount, ":"+folder) }) {
			t.Errorf("%s has no writable volume at %s", name, folder)
		}
	}
}
