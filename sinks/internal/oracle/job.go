package oracle

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/sijms/go-ora/v2/network"

	"sluice/sinks/internal/target"
)

const createJob = `BEGIN DBMS_SCHEDULER.CREATE_JOB(job_name => :1, job_type => 'PLSQL_BLOCK', job_action => :2, enabled => TRUE, auto_drop => TRUE); END;`

const maxJobAction = 4000

// jobAction returns a PL/SQL block that runs statements. If the query unless is given and counts any rows, the block does nothing.
func jobAction(unless string, statements ...string) string {
	var block strings.Builder
	block.WriteString("DECLARE n NUMBER := 0; BEGIN\nEXECUTE IMMEDIATE 'ALTER SESSION SET DDL_LOCK_TIMEOUT = 1';\n")
	if unless != "" {
		block.WriteString("EXECUTE IMMEDIATE " + target.Literal(unless) + " INTO n;\nIF n > 0 THEN RETURN; END IF;\n")
	}
	for _, statement := range statements {
		block.WriteString("EXECUTE IMMEDIATE " + target.Literal(statement) + ";\n")
	}
	return block.String() + "END;"
}

// runJob runs a long statement as a scheduler job, so that it survives a lost connection. It returns
// [target.ErrPending] until the job is gone and done confirms the result. A job also drops itself after a failure.
func (c *conn) runJob(ctx context.Context, name, action string, done func() (bool, error)) error {
	job, err := c.Query(ctx, "SELECT state FROM user_scheduler_jobs WHERE job_name = :1", name)
	if err != nil {
		return err
	} else if len(job) > 0 {
		return fmt.Errorf("%w: %s is %s", target.ErrPending, name, strings.ToLower(job[0][0]))
	}
	switch isDone, err := done(); {
	case isDone || err != nil:
		return err
	case c.lastJob == action:
		return c.jobFailure(ctx, name)
	case len(action) > maxJobAction:
		return target.Errorf(target.Fatal, "the column names are too long for a job of %d bytes: leave out publish", maxJobAction)
	}
	if _, err := c.Exec(ctx, createJob, name, action); err != nil && codeOf(err) != jobExists {
		return err
	}
	c.lastJob = action
	return target.ErrPending
}

// Cancel implements [target.Scheduler].
func (c *conn) Cancel(ctx context.Context, p target.Partition) error {
	_, err := c.Exec(ctx, "BEGIN DBMS_SCHEDULER.DROP_JOB(job_name => :1, force => TRUE); END;", jobOf(p))
	if codeOf(err) == noSuchJob {
		return nil
	}
	return err
}

func (c *conn) jobFailure(ctx context.Context, name string) error {
	runs, err := c.Query(ctx, `SELECT "ERROR#", additional_info FROM user_scheduler_job_run_details WHERE job_name = :1 ORDER BY log_id DESC`, name)
	if err != nil {
		return err
	} else if len(runs) == 0 || runs[0][0] == "0" {
		return target.Errorf(target.Fatal, "the job %s ended without doing its work, and the scheduler's log does not say why", name)
	}
	code, _ := strconv.Atoi(runs[0][0])
	return fmt.Errorf("the job %s failed: %w", name, &network.OracleError{ErrCode: code, ErrMsg: runs[0][1]})
}
