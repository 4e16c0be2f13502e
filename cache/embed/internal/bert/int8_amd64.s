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
	VMOVSS $(0.007874016), X10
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

// FINISH joins the halves of eight sums, scales them and adds them to dst.
#define FINISH(sums, at, unit, dst) \
	VPMADDWD Y15, sums, sums; \
	VCVTDQ2PS sums, sums; \
	VMULPS (weightBlock_units+at)(BX), sums, sums; \
	VFMADD213PS dst, unit, sums; \
	VMOVUPS sums, dst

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
