#include "go_asm.h"
#include "textflag.h"

// Go's assembler lacks these instructions. They take registers by number.

// SDOT adds to each lane of d the product of its four bytes in n and those in one lane of m.
#define SDOT(m, lane, n, d) WORD $(0x4f80e000 | ((lane&1)<<21) | ((m)<<16) | ((lane>>1)<<11) | ((n)<<5) | (d))
// SADDLP adds neighbouring 16-bit lanes into 32 bits.
#define SADDLP(n, d) WORD $(0x4e602800 | ((n)<<5) | (d))

// MEASURE adds a vector to the squares in V16 and the largest sizes in V17.
#define MEASURE(v) \
	VFMLA v.S4, v.S4, V16.S4; \
	VFABS v.S4, V18.S4; \
	VFMAX V18.S4, V17.S4, V17.S4

#define ROUND(v) \
	VFMUL V17.S4, v.S4, v.S4; \
	VFRINTN v.S4, v.S4; \
	VFCVTZS v.S4, v.S4

// PACK scales four vectors by V17, and stores them as bytes.
#define PACK(a, b, c, d) \
	ROUND(a); ROUND(b); ROUND(c); ROUND(d); \
	VUZP1 b.H8, a.H8, a.H8; \
	VUZP1 d.H8, c.H8, c.H8; \
	VUZP1 c.B16, a.B16, a.B16; \
	VST1.P [a.B16], 16(R0)

// func quantize(dst *inputBlock, src *float32, stride, rows int)
TEXT ·quantize(SB), NOSPLIT, $0-32
	MOVD dst+0(FP), R0
	MOVD src+8(FP), R1
	MOVD stride+16(FP), R2
	MOVD rows+24(FP), R3
	FMOVS $(1.0), F28
	MOVD $const_maxLength, R4
	SCVTFS R4, F29
	FDIVS F29, F28, F29
	FMOVS $(0.007874016), F30 // 1/127
	FMOVS $(1e-12), F31

row:
	MOVD R1, R4
	VLD1.P 64(R4), [V0.S4, V1.S4, V2.S4, V3.S4]
	VLD1.P 64(R4), [V4.S4, V5.S4, V6.S4, V7.S4]
	VLD1.P 64(R4), [V8.S4, V9.S4, V10.S4, V11.S4]
	VLD1 (R4), [V12.S4, V13.S4, V14.S4, V15.S4]
	VMOVI $0, V16.B16
	VMOVI $0, V17.B16
	MEASURE(V0); MEASURE(V1); MEASURE(V2); MEASURE(V3); MEASURE(V4); MEASURE(V5); MEASURE(V6); MEASURE(V7)
	MEASURE(V8); MEASURE(V9); MEASURE(V10); MEASURE(V11); MEASURE(V12); MEASURE(V13); MEASURE(V14); MEASURE(V15)

	// F16 = the length of the longer half / maxLength
	VFADDP V16.S4, V16.S4, V16.S4
	VFMAXV V16.S4, V16
	FSQRTS F16, F16
	FMULS F29, F16

	// F17 = the largest size / 127
	VFMAXV V17.S4, V17
	FMULS F30, F17

	FMAXS F31, F17
	FMAXS F16, F17
	FMOVS F17, inputBlock_unit(R0)
	FDIVS F17, F28, F17
	VDUP V17.S[0], V17.S4
	PACK(V0, V1, V2, V3)
	PACK(V4, V5, V6, V7)
	PACK(V8, V9, V10, V11)
	PACK(V12, V13, V14, V15)

	ADD $(inputBlock__size-const_blockDepth), R0
	ADD R2<<2, R1
	SUB $1, R3
	CBNZ R3, row
	RET

// The multiplications use these registers:
//
//	R0, R1    dst, and its stride in bytes
//	R2, R3    the inputs, and the rows that are left
//	R4, R5    the block of weights, and the blocks that are left
//	R6        the row of dst
//	R7        the next weights in the block
//	R8        weights that are needed soon
//	V0-V15    sums

#define ARGUMENTS \
	MOVD dst+0(FP), R0; \
	MOVD stride+8(FP), R1; \
	MOVD inputs+16(FP), R2; \
	MOVD weights+32(FP), R4; \
	MOVD blocks+40(FP), R5; \
	LSL $2, R1

// PREFETCH asks for a twelfth of a block, so that a question of the usual
// length has the next one in the cache when it is done with this one.
#define PREFETCH \
	PRFM (R8), PLDL1KEEP; \
	PRFM 64(R8), PLDL1KEEP; \
	PRFM 128(R8), PLDL1KEEP; \
	ADD $192, R8

#define CLEAR(a, b, c, d) VMOVI $0, a.B16; VMOVI $0, b.B16; VMOVI $0, c.B16; VMOVI $0, d.B16

// LOAD reads 128 bytes of the block into V16 to V23.
#define LOAD \
	VLD1.P 64(R7), [V16.B16, V17.B16, V18.B16, V19.B16]; \
	VLD1.P 64(R7), [V20.B16, V21.B16, V22.B16, V23.B16]

// FINISH scales four sums by their weights' units and their input's, and adds them to dst.
#define FINISH(sums, units, unit, at) \
	FMOVQ at(R6), F31; \
	VSCVTF sums.S4, sums.S4; \
	VFMUL units.S4, sums.S4, sums.S4; \
	VFMLA unit.S4, sums.S4, V31.S4; \
	FMOVQ F31, at(R6)

// FINISH_ROW expects the weights' units in V16 to V23.
#define FINISH_ROW(a, b, c, d, e, f, g, h, unit) \
	FINISH(a, V16, unit, 0); FINISH(b, V17, unit, 16); FINISH(c, V18, unit, 32); FINISH(d, V19, unit, 48); \
	FINISH(e, V20, unit, 64); FINISH(f, V21, unit, 80); FINISH(g, V22, unit, 96); FINISH(h, V23, unit, 112); \
	ADD R1, R6

#define DOT_ROW(input, lane, sums) \
	SDOT(input, lane, 16, sums); SDOT(input, lane, 17, sums+1); SDOT(input, lane, 18, sums+2); SDOT(input, lane, 19, sums+3); \
	SDOT(input, lane, 20, sums+4); SDOT(input, lane, 21, sums+5); SDOT(input, lane, 22, sums+6); SDOT(input, lane, 23, sums+7)

// DOT_STEPS multiplies sixteen inputs of the first row and of the second.
#define DOT_STEPS(first, second) \
	LOAD; DOT_ROW(first, 0, 0); DOT_ROW(second, 0, 8); \
	LOAD; DOT_ROW(first, 1, 0); DOT_ROW(second, 1, 8); \
	LOAD; DOT_ROW(first, 2, 0); DOT_ROW(second, 2, 8); \
	LOAD; DOT_ROW(first, 3, 0); DOT_ROW(second, 3, 8)

// func multiplySDOT(dst *float32, stride int, inputs *inputBlock, rows int, weights *weightBlock, blocks int)
TEXT ·multiplySDOT(SB), NOSPLIT, $0-48
	ARGUMENTS

block:
	MOVD R0, R6
	MOVD rows+24(FP), R3
	ADD $weightBlock__size, R4, R8

rows:
	PREFETCH; PREFETCH
	MOVD R4, R7
	CLEAR(V0, V1, V2, V3); CLEAR(V4, V5, V6, V7); CLEAR(V8, V9, V10, V11); CLEAR(V12, V13, V14, V15)
	ADD $inputBlock__size, R2, R9
	VLD1.P 64(R2), [V24.B16, V25.B16, V26.B16, V27.B16]
	VLD1.P 64(R9), [V28.B16, V29.B16, V30.B16, V31.B16]
	DOT_STEPS(24, 28)
	DOT_STEPS(25, 29)
	DOT_STEPS(26, 30)
	DOT_STEPS(27, 31)

	// Both blocks have their units straight after their values.
	LOAD
	VLD1R (R2), [V24.S4]
	VLD1R.P 4(R9), [V25.S4]
	FINISH_ROW(V0, V1, V2, V3, V4, V5, V6, V7, V24)
	FINISH_ROW(V8, V9, V10, V11, V12, V13, V14, V15, V25)

	MOVD R9, R2
	SUB $2, R3
	CBNZ R3, rows
	ADD $weightBlock__size, R4
	SUB $1, R5
	CBNZ R5, block
	RET

// PRODUCTS adds four products for each of four outputs to sums of 16 bits.
#define PRODUCTS(weights, low, high) \
	VSMLAL V24.B8, weights.B8, low.H8; \
	VSMLAL2 V24.B16, weights.B16, high.H8

// JOIN leaves the four outputs' sums in register number n, which is sums.
#define JOIN(low, high, sums, n) \
	VADDP high.H8, low.H8, sums.H8; \
	SADDLP(n, n)

// func multiplyNEON(dst *float32, stride int, inputs *inputBlock, rows int, weights *weightBlock, blocks int)
TEXT ·multiplyNEON(SB), NOSPLIT, $0-48
	ARGUMENTS

block:
	MOVD R0, R6
	MOVD rows+24(FP), R3
	ADD $weightBlock__size, R4, R8

row:
	PREFETCH
	MOVD R4, R7
	CLEAR(V0, V1, V2, V3); CLEAR(V4, V5, V6, V7); CLEAR(V8, V9, V10, V11); CLEAR(V12, V13, V14, V15)
	MOVD $(const_blockDepth/4), R9

step:
	VLD1R.P 4(R2), [V24.S4]
	LOAD
	PRODUCTS(V16, V0, V1); PRODUCTS(V17, V2, V3); PRODUCTS(V18, V4, V5); PRODUCTS(V19, V6, V7)
	PRODUCTS(V20, V8, V9); PRODUCTS(V21, V10, V11); PRODUCTS(V22, V12, V13); PRODUCTS(V23, V14, V15)
	SUB $1, R9
	CBNZ R9, step

	JOIN(V0, V1, V0, 0); JOIN(V2, V3, V1, 1); JOIN(V4, V5, V2, 2); JOIN(V6, V7, V3, 3)
	JOIN(V8, V9, V4, 4); JOIN(V10, V11, V5, 5); JOIN(V12, V13, V6, 6); JOIN(V14, V15, V7, 7)
	LOAD
	VLD1R.P 4(R2), [V24.S4]
	FINISH_ROW(V0, V1, V2, V3, V4, V5, V6, V7, V24)

	SUB $1, R3
	CBNZ R3, row
	ADD $weightBlock__size, R4
	SUB $1, R5
	CBNZ R5, block
	RET
