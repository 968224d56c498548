package sinks

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"sluice/sinks/internal/target"
)

// scratchTables returns what is left of a trial, whose last finding names its table.
func (s *site) scratchTables(findings []Finding) (left []string) {
	detail := findings[len(findings)-1].Detail
	name := regexp.MustCompile(`sluice_trial_\w+`).FindString(detail)
	for _, suffix := range []string{"", viewSuffix, "_log", keyedSuffix} {
		if _, err := s.try("SELECT * FROM " + s.name(name+suffix)); err == nil {
			left = append(left, name+suffix)
		}
	}
	return left
}

func TestATrialPassesAndLeavesNothing(t *testing.T) {
	t.Parallel()
	inEachLayout(t, func(s *site) {
		s.address = s.origins()[0].Address
		findings := s.sink().Trial(s.Context(), s.newList(1))
		if !s.direct.IsDatabase() {
			s.wantFinding(findings, target.Warning, "not a database")
			return
		}
		for _, f := range findings {
			if f.Result != target.Passed {
				s.Errorf("%+v", f)
			}
		}
		s.wantFinding(findings, target.Passed, "deleted by their key")
		if _, err := s.try("SELECT * FROM {t}"); err == nil || s.scratchTables(findings) != nil {
			s.Errorf("it made the target's table, or left %v", s.scratchTables(findings))
		}
	})
}

func TestATrialNamesTheStepThatFails(t *testing.T) {
	t.Parallel()
	for statement, step := range map[string]string{"CREATE VIEW": "load", "CREATE_JOB": "load", `SET "AUDIT_OK"`: "withdraw", "ADD CHECK": "bad row", "MERGE": "apply", `"AUDIT_ROW" >= :2`: "undo"} {
		s := newSite(t, onFakeOracle)
		s.table.Partitioned = step != "undo"
		s.fake.intercept(func(sent string) error {
			if strings.Contains(sent, statement) {
				return ora(1031)
			}
			return nil
		})
		findings := s.sink().Trial(t.Context(), s.newList(1))
		if failed := findings[len(findings)-2]; failed.Check != "trial: "+step || failed.Result != target.Failed || !strings.Contains(failed.Detail, "ORA-01031") {
			t.Errorf("without %s: %+v", statement, findings)
		}
		s.want("SELECT COUNT(*) FROM all_objects WHERE object_name LIKE 'SLUICE%' AND object_type <> 'INDEX'", 0)
	}
}

func TestATrialThatIsStoppedLeavesNoJob(t *testing.T) {
	t.Parallel()
	s := newSite(t, onFakeOracle)
	s.table.Partitioned, s.table.Name, s.fake.runsNoJobs = true, "crm.calls", true
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	created := false
	s.fake.intercept(func(statement string) error {
		if created && strings.Contains(statement, "SELECT state FROM user_scheduler_jobs") {
			stop()
		}
		created = created || strings.Contains(statement, "CREATE_JOB")
		return nil
	})
	s.wantFinding(s.sink().Trial(ctx, s.newList(1)), target.Passed, "is left")
	if s.want("SELECT COUNT(*) FROM user_scheduler_jobs", 0); !created {
		t.Error("no job was created")
	}
}

func TestATrialObeysAPause(t *testing.T) {
	t.Parallel()
	s := newSite(t, onSQLite)
	sink := s.sink()
	sink.Control(Controls{Paused: true})
	s.wantFinding(sink.Trial(t.Context(), s.newList(1)), target.Failed, "paused")
}
