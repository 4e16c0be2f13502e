#include "go_asm.h"
#include "textflag.h"

// BROADCAST fills a vector register, named by both its halves, with 32 bits.
#define BROADCAST(bits, x, y) \
	MOVL bits, AX; \
	VMOVD AX, x; \
	VPBROADCASTD x, y

// MEASURE adds a vector to the squares in Y8 and the largest sizes in Y9.
#define MEASURE(at, y) \
	VMOVUPS at(SI), y; \
	VFMADD231PS y, y, Y8; \
	VANDPS Y15, y, Y10; \
	VMAXPS Y10, Y9, Y9

#define ROUND(y) \
	VMULPS Y9, y, y; \
	VCVTPS2DQ y, y

// PACK scales four vectors by Y9, and stores them as bytes plus 128.
#define PACK(a, b, c, d, at) \
	ROUND(a); ROUND(b); ROUND(c); ROUND(d); \
	VPACKSSDW b, a, a; \
	VPACKSSDW d, c, c; \
	VPACKSSWB c, a, a; \
	VPERMD a, Y11, a; \
	VPXOR Y14, a, a; \
	VMOVDQU a, at(DI)

// func quantize(dst *inputBlock, src *float32, stride, rows int)
TEXT ·quantize(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ stride+16(FP), DX
	MOVQ rows+24(FP), CX
	BROADCAST($0x7fffffff, X15, Y15)
	BROADCAST($0x80808080, X14, Y14)
	MOVL $const_maxLength, AX
	VCVTSI2SSL AX, X14, X13
	VMOVSS $(1.0), X12
	VDIVSS X13, X12, X13
	MOVQ $0x0703060205010400, AX // undoes the order in which packing leaves groups of four
	VMOVQ AX, X11
	VPMOVZXBD X11, Y11

row:
	VXORPS Y8, Y8, Y8
	VXORPS Y9, Y9, Y9
	MEASURE(0, Y0); MEASURE(32, Y1); MEASURE(64, Y2); MEASURE(96, Y3)
	MEASURE(128, Y4); MEASURE(160, Y5); MEASURE(192, Y6); MEASURE(224, Y7)

	// X8 = the length of the longer half / maxLength
	VEXTRACTF128 $1, Y8, X10
	VADDPS X10, X8, X8
	VMOVSHDUP X8, X10
	VADDPS X10, X8, X8
	VMOVHLPS X8, X8, X10
	VMAXSS X10, X8, X8
	VSQRTSS X8, X8, X8
	VMULSS X13, X8, X8

	// X9 = the largest size / 127
	VEXTRACTF128 $1, Y9, X10
	VMAXPS X10, X9, X9
	VMOVSHDUP X9, X10
	VMAXPS X10, X9, X9
	VMOVHLPS X9, X9, X10
	VMAXSS X10, X9, X9
	VMOVSS $(0.007874016), X10 // 1/127
	VMULSS X10, X9, X9

	VMOVSS $(1e-12), X10
	VMAXSS X10, X9, X9
	VMAXSS X8, X9, X9
	VMOVSS X9, inputBlock_unit(DI)
	VDIVSS X9, X12, X9
	VBROADCASTSS X9, Y9
	PACK(Y0, Y1, Y2, Y3, 0)
	PACK(Y4, Y5, Y6, Y7, 32)

	ADDQ $inputBlock__size, DI
	LEAQ (SI)(DX*4), SI
	DECQ CX
	JNZ row
	VZEROUPPER
	RET

// The multiplications use these registers:
//
//	DI, DX    dst, and its stride in bytes
//	SI, CX    the inputs of two rows, and the rows that are left
//	BX, R8    the block of weights, and the blocks that are left
//	R9        the first of the two rows of dst
//	R10       weights that are needed soon

// PREFETCH asks for a sixth of a block, so that a question of the usual length
// has the next one in the cache when it is done with this one.
#define PREFETCH \
	PREFETCHT0 (R10); PREFETCHT0 64(R10); PREFETCHT0 128(R10); \
	PREFETCHT0 192(R10); PREFETCHT0 256(R10); PREFETCHT0 320(R10); \
	ADDQ $384, R10

// PRODUCTS adds four products for each of eight outputs to both rows' sums.
#define PRODUCTS(at, first, second) \
	VMOVDQU (at)(BX), Y10; \
	VPMADDUBSW Y10, Y8, Y11; \
	VPADDW Y11, first, first; \
	VPMADDUBSW Y10, Y9, Y12; \
	VPADDW Y12, second, second

#define STEP(i) \
	VBROADCASTSS (4*i)(SI), Y8; \
	VBROADCASTSS (inputBlock__size+4*i)(SI), Y9; \
	PRODUCTS(128*i, Y0, Y4); \
	PRODUCTS(128*i+32, Y1, Y5); \
	PRODUCTS(128*i+64, Y2, Y6); \
	PRODUCTS(128*i+96, Y3, Y7)

// ADD_SCALED scales sums by their weights' units and their input's, and adds them to dst.
#define ADD_SCALED(sums, at, unit, dst) \
	VCVTDQ2PS sums, sums; \
	VMULPS (weightBlock_units+at)(BX), sums, sums; \
	VFMADD213PS dst, unit, sums; \
	VMOVUPS sums, dst

// FINISH first joins the two halves of each sum.
#define FINISH(sums, at, unit, dst) \
	VPMADDWD Y15, sums, sums; \
	ADD_SCALED(sums, at, unit, dst)

// func multiplyAVX2(dst *float32, stride int, inputs *inputBlock, rows int, weights *weightBlock, blocks int)
TEXT ·multiplyAVX2(SB), NOSPLIT, $0-48
	MOVQ dst+0(FP), DI
	MOVQ stride+8(FP), DX
	MOVQ inputs+16(FP), SI
	MOVQ weights+32(FP), BX
	MOVQ blocks+40(FP), R8
	SHLQ $2, DX
	BROADCAST($0x00010001, X15, Y15)

block:
	MOVQ DI, R9
	MOVQ rows+24(FP), CX
	LEAQ weightBlock__size(BX), R10

rows:
	PREFETCH
	VMOVDQU weightBlock_starts(BX), Y0
	VMOVDQU (weightBlock_starts+32)(BX), Y1
	VMOVDQU (weightBlock_starts+64)(BX), Y2
	VMOVDQU (weightBlock_starts+96)(BX), Y3
	VMOVDQA Y0, Y4
	VMOVDQA Y1, Y5
	VMOVDQA Y2, Y6
	VMOVDQA Y3, Y7
	STEP(0); STEP(1); STEP(2); STEP(3); STEP(4); STEP(5); STEP(6); STEP(7)
	STEP(8); STEP(9); STEP(10); STEP(11); STEP(12); STEP(13); STEP(14); STEP(15)

	VBROADCASTSS inputBlock_unit(SI), Y8
	VBROADCASTSS (inputBlock__size+inputBlock_unit)(SI), Y9
	FINISH(Y0, 0, Y8, (R9))
	FINISH(Y1, 32, Y8, 32(R9))
	FINISH(Y2, 64, Y8, 64(R9))
	FINISH(Y3, 96, Y8, 96(R9))
	FINISH(Y4, 0, Y9, (R9)(DX*1))
	FINISH(Y5, 32, Y9, 32(R9)(DX*1))
	FINISH(Y6, 64, Y9, 64(R9)(DX*1))
	FINISH(Y7, 96, Y9, 96(R9)(DX*1))

	ADDQ $(2*inputBlock__size), SI
	LEAQ (R9)(DX*2), R9
	SUBQ $2, CX
	JNZ rows
	ADDQ $weightBlock__size, BX
	DECQ R8
	JNZ block
	VZEROUPPER
	RET

// WIDE_STEP adds four products for each output to both rows' sums.
#define WIDE_STEP(i, a, b, c, d) \
	VBROADCASTSS (4*i)(SI), Z8; \
	VBROADCASTSS (inputBlock__size+4*i)(SI), Z9; \
	VMOVDQU32 (128*i)(BX), Z10; \
	VMOVDQU32 (128*i+64)(BX), Z11; \
	VPDPBUSD Z10, Z8, a; \
	VPDPBUSD Z11, Z8, b; \
	VPDPBUSD Z10, Z9, c; \
	VPDPBUSD Z11, Z9, d

// Steps take turns between two sets of sums, so that none waits for the one before.
#define WIDE_STEPS(even, odd) WIDE_STEP(even, Z0, Z1, Z2, Z3); WIDE_STEP(odd, Z4, Z5, Z6, Z7)

// func multiplyVNNI(dst *float32, stride int, inputs *inputBlock, rows int, weights *weightBlock, blocks int)
TEXT ·multiplyVNNI(SB), NOSPLIT, $0-48
	MOVQ dst+0(FP), DI
	MOVQ stride+8(FP), DX
	MOVQ inputs+16(FP), SI
	MOVQ weights+32(FP), BX
	MOVQ blocks+40(FP), R8
	SHLQ $2, DX

block:
	MOVQ DI, R9
	MOVQ rows+24(FP), CX
	LEAQ weightBlock__size(BX), R10

rows:
	PREFETCH
	VMOVDQU32 weightBlock_starts(BX), Z0
	VMOVDQU32 (weightBlock_starts+64)(BX), Z1
	VMOVDQA32 Z0, Z2
	VMOVDQA32 Z1, Z3
	VPXOR X4, X4, X4
	VPXOR X5, X5, X5
	VPXOR X6, X6, X6
	VPXOR X7, X7, X7
	WIDE_STEPS(0, 1); WIDE_STEPS(2, 3); WIDE_STEPS(4, 5); WIDE_STEPS(6, 7)
	WIDE_STEPS(8, 9); WIDE_STEPS(10, 11); WIDE_STEPS(12, 13); WIDE_STEPS(14, 15)
	VPADDD Z4, Z0, Z0
	VPADDD Z5, Z1, Z1
	VPADDD Z6, Z2, Z2
	VPADDD Z7, Z3, Z3

	VBROADCASTSS inputBlock_unit(SI), Z8
	VBROADCASTSS (inputBlock__size+inputBlock_unit)(SI), Z9
	ADD_SCALED(Z0, 0, Z8, (R9))
	ADD_SCALED(Z1, 64, Z8, 64(R9))
	ADD_SCALED(Z2, 0, Z9, (R9)(DX*1))
	ADD_SCALED(Z3, 64, Z9, 64(R9)(DX*1))

	ADDQ $(2*inputBlock__size), SI
	LEAQ (R9)(DX*2), R9
	SUBQ $2, CX
	JNZ rows
	ADDQ $weightBlock__size, BX
	DECQ R8
	JNZ block
	VZEROUPPER
	RET
