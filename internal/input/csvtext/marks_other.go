//go:build !amd64

package csvtext

func findMarks(text *[64]byte, delimiter byte, m *marks) { findMarksPortably(text, delimiter, m) }
