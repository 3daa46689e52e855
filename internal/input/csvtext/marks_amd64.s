#include "textflag.h"

// SPREAD fills the 16 bytes of x with the low byte of AX.
#define SPREAD(x) \
	IMULL  $0x01010101, AX \
	MOVL   AX, x           \
	PSHUFD $0, x, x

// SIXTEEN shifts the marks of 16 more bytes into R8 (delimiters), R9 (quotes) and R10 (line ends).
#define SIXTEEN(offset) \
	MOVOU    offset(SI), X4 \
	MOVO     X4, X5         \
	MOVO     X4, X6         \
	MOVO     X4, X7         \
	PCMPEQB  X0, X4         \
	PCMPEQB  X1, X5         \
	PCMPEQB  X2, X6         \
	PCMPEQB  X3, X7         \
	POR      X7, X6         \
	PMOVMSKB X4, AX         \
	PMOVMSKB X5, BX         \
	PMOVMSKB X6, CX         \
	SHLQ     $16, R8        \
	SHLQ     $16, R9        \
	SHLQ     $16, R10       \
	ORQ      AX, R8         \
	ORQ      BX, R9         \
	ORQ      CX, R10

// func findMarks(text *[64]byte, delimiter byte, m *marks)
TEXT ·findMarks(SB), NOSPLIT, $0-24
	MOVQ    text+0(FP), SI
	MOVQ    m+16(FP), DI
	MOVBLZX delimiter+8(FP), AX
	SPREAD(X0)
	MOVL    $0x22, AX
	SPREAD(X1)
	MOVL    $0x0a, AX
	SPREAD(X2)
	MOVL    $0x0d, AX
	SPREAD(X3)
	SIXTEEN(48)
	SIXTEEN(32)
	SIXTEEN(16)
	SIXTEEN(0)
	MOVQ    R8, 0(DI)
	MOVQ    R9, 8(DI)
	MOVQ    R10, 16(DI)
	RET
