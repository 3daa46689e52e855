package testenv

import "testing"

// Frames returns an interpreter that can build the Python package, and has pandas, Dask and Dagster, or skips the test.
func Frames(t testing.TB) string { return require(t, "ONCEBERG_TEST_FRAMES") }
