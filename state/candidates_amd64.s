//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define PACKED SI
#define WIDTH  BX // the bytes of eight steps
#define HALF   R8 // where the last four of them start
#define BYTES  Y4
#define SHIFTS Y5
#define LOW    Y6
#define LAST   Y7 // selects the last 16 bits of each half
#define BEFORE Y8 // the number before the next sixteen, in every lane
#define WANTED Y9

// UNPACK reads eight steps, and keeps their low 16 bits.
#define UNPACK(x, y) \
	VMOVDQU     (PACKED), x                \
	VINSERTI128 $1, (PACKED)(HALF*1), y, y \
	VPSHUFB     BYTES, y, y                \
	VPSRLVD     SHIFTS, y, y               \
	VPAND       LOW, y, y                  \
	ADDQ        WIDTH, PACKED

// SUM turns sixteen steps into numbers: running sums within each half, then across.
#define SUM(numbers) \
	UNPACK(X10, Y10)                       \
	UNPACK(X11, Y11)                       \
	VPACKUSDW  Y11, Y10, numbers           \
	VPERMQ     $0xd8, numbers, numbers     \
	VPSLLDQ    $2, numbers, Y10            \
	VPADDW     Y10, numbers, numbers       \
	VPSLLDQ    $4, numbers, Y10            \
	VPADDW     Y10, numbers, numbers       \
	VPSLLDQ    $8, numbers, Y10            \
	VPADDW     Y10, numbers, numbers       \
	VPSHUFB    LAST, numbers, Y10          \
	VPERM2I128 $0x08, Y10, Y10, Y11        \
	VPADDW     Y11, numbers, numbers       \
	VPADDW     BEFORE, numbers, numbers    \
	VPERM2I128 $0x01, Y10, Y10, Y11        \
	VPADDW     Y11, Y10, Y10               \
	VPADDW     Y10, BEFORE, BEFORE

// func findCandidatesAVX2(first uint64, packed []byte, width uint, u *unpacking, wanted []uint64, bound uint64, found *candidates) (compared, count int)
TEXT ·findCandidatesAVX2(SB), NOSPLIT, $0-104
	MOVQ         first+0(FP), AX
	VMOVD        AX, X8
	VPBROADCASTW X8, BEFORE
	MOVQ         packed_base+8(FP), PACKED
	MOVQ         width+32(FP), WIDTH
	MOVQ         WIDTH, HALF
	SHRQ         $1, HALF
	MOVQ         u+40(FP), AX
	VMOVDQU      unpacking_bytes(AX), BYTES
	VMOVDQU      unpacking_shifts(AX), SHIFTS
	VPBROADCASTD unpacking_mask(AX), LOW
	MOVL         $0x0f0e, AX
	VMOVD        AX, X7
	VPBROADCASTW X7, LAST
	SUM(Y0)
	SUM(Y1)
	SUM(Y2)
	SUM(Y3)
	MOVQ wanted_base+48(FP), DI
	MOVQ wanted_len+56(FP), CX
	MOVQ bound+72(FP), DX
	MOVQ found+80(FP), SI
	XORL AX, AX // compared
	XORL BX, BX // count

number:
	CMPQ         AX, CX
	JGE          done
	CMPQ         (DI)(AX*8), DX
	JHI          done
	VPBROADCASTW (DI)(AX*8), WANTED
	VPCMPEQW     Y0, WANTED, Y10
	VPCMPEQW     Y1, WANTED, Y11
	VPCMPEQW     Y2, WANTED, Y12
	VPCMPEQW     Y3, WANTED, Y13
	VPOR         Y10, Y11, Y10
	VPOR         Y12, Y13, Y12
	VPOR         Y10, Y12, Y10
	VPMOVMSKB    Y10, R8
	MOVW         AX, (SI)(BX*2)
	NEGL         R8 // sets the carry if any lane is equal
	ADCQ         $0, BX
	INCQ         AX
	JMP          number

done:
	VZEROUPPER
	MOVQ AX, compared+88(FP)
	MOVQ BX, count+96(FP)
	RET
