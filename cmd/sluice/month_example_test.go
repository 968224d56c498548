package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// TestTheWorkedMonth runs the commands of examples/month/README.md in a copy of that folder, and compares their output with the page.
// The page promises the same counts on any day, although the draws differ.
func TestTheWorkedMonth(t *testing.T) {
	t.Parallel()
	const example = "../../examples/month"
	page := string(must(os.ReadFile(example + "/README.md")))
	blocks := guideBlock.FindAllStringSubmatch(page, -1)
	if fences := strings.Count(page, "```"); fences != 2*len(blocks) || len(blocks) < 10 {
		t.Fatalf("found %d blocks for %d fences: put a line of text and an empty line before each block", len(blocks), fences)
	}
	dates := regexp.MustCompile(`\d{4}-\d\d-\d\d`)
	for _, today := range []string{"2026-06-30", "2031-02-01"} {
		t.Run(today, func(t *testing.T) {
			t.Parallel()
			g := &guideRun{workplace: newWorkplace(t)}
			g.env["TODAY"] = today
			check(os.CopyFS(g.folder, os.DirFS(example)))
			for _, block := range blocks[1:] { // the first is the installation
				if block[2] != "console" {
					t.Fatalf("the block after %q has no commands, so it would not be tested", block[1])
				}
				for _, step := range guidePrompt.Split(block[3], -1)[1:] {
					line, shown, _ := strings.Cut(step, "\n")
					output, err := g.shell(line).CombinedOutput()
					got := strings.ReplaceAll(string(output), g.folder, "/home/you/month")
					if err != nil || dates.ReplaceAllString(got, "*") != dates.ReplaceAllString(shown, "*") {
						t.Fatalf("$ %s\nended with error %v, and printed:\n%s\nthe README shows:\n%s", line, err, got, shown)
					}
				}
			}
			got := query(g.path("survey.db"), `SELECT count(*), count(DISTINCT customer_id), count(shop_name), sum(audit_channel = channel)
				FROM (SELECT *, 'cati' AS channel FROM cati_ready UNION ALL SELECT *, 'ivr' FROM ivr_ready)`)
			if got != "42 42 42 42\n" {
				t.Errorf("the rows, customers, shop names and rows in their channel's table are %s", got)
			}
		})
	}
}
