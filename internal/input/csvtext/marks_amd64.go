package csvtext

// findMarks uses SSE2, which every amd64 processor has.
//
//go:noescape
func findMarks(text *[64]byte, delimiter byte, m *marks)
