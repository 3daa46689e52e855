package testenv

import "testing"

// Chromium returns the path of a Chromium that can run headless, or skips the test.
func Chromium(t testing.TB) string { return require(t, "ONCEBERG_TEST_CHROMIUM") }
