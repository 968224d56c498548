//go:build !purego

#include "textflag.h"

#define BEFORE Y8 // the number before the next eight, in every lane
#define LAST   Y9 // selects the last lane
#define WANTED Y10

// SUM turns eight steps into numbers: running sums within each half, then across.
#define SUM(offset, numbers) \
	VMOVDQU    offset(SI), numbers   \
	VPSLLDQ    $4, numbers, Y11      \
	VPADDD     Y11, numbers, numbers \
	VPSLLDQ    $8, numbers, Y11      \
	VPADDD     Y11, numbers, numbers \
	VPSHUFD    $0xff, numbers, Y11   \
	VPERM2I128 $0x08, Y11, Y11, Y11  \
	VPADDD     Y11, numbers, numbers \
	VPERMD     numbers, LAST, Y11    \
	VPADDD     BEFORE, numbers, numbers \
	VPADDD     Y11, BEFORE, BEFORE

#define COMPARE(numbers) \
	VPCMPEQD numbers, WANTED, Y11 \
	VPOR     Y11, Y12, Y12

// func countAbsentAVX2(first uint64, steps *[miniblockSize]int32, wanted []uint64, bound uint64) int
TEXT ·countAbsentAVX2(SB), NOSPLIT, $0-56
	MOVQ         first+0(FP), AX
	VMOVD        AX, X8
	VPBROADCASTD X8, BEFORE
	MOVL         $7, AX
	VMOVD        AX, X9
	VPBROADCASTD X9, LAST
	MOVQ         steps+8(FP), SI
	SUM(0, Y0)
	SUM(32, Y1)
	SUM(64, Y2)
	SUM(96, Y3)
	SUM(128, Y4)
	SUM(160, Y5)
	SUM(192, Y6)
	SUM(224, Y7)
	MOVQ wanted_base+16(FP), DI
	MOVQ wanted_len+24(FP), CX
	MOVQ bound+40(FP), DX
	XORL AX, AX

number:
	CMPQ AX, CX
	JGE  done
	CMPQ (DI)(AX*8), DX
	JCC  done
	VPBROADCASTD (DI)(AX*8), WANTED
	VPCMPEQD Y0, WANTED, Y12
	COMPARE(Y1)
	COMPARE(Y2)
	COMPARE(Y3)
	COMPARE(Y4)
	COMPARE(Y5)
	COMPARE(Y6)
	COMPARE(Y7)
	VPTEST Y12, Y12
	JNZ    done
	INCQ   AX
	JMP    number

done:
	VZEROUPPER
	MOVQ AX, ret+48(FP)
	RET
