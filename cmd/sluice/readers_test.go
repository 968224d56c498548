package main

import (
	"os"
	"os/exec"
	"testing"
)

// TestOtherReaders has pyarrow, DuckDB and Polars write for sluice and read after it.
func TestOtherReaders(t *testing.T) {
	t.Parallel()
	python := os.Getenv("SLUICE_TEST_PYTHON")
	if python == "" {
		t.Skip("set SLUICE_TEST_PYTHON to a Python that has the packages of .ci/requirements.txt")
	}
	pytest := exec.CommandContext(t.Context(), python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-rs", "testdata/readers_test.py")
	pytest.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	output, err := pytest.CombinedOutput()
	if t.Logf("%s", output); err != nil {
		t.Fatal(err)
	}
}
