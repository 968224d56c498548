//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define BEFORE Y0 // the number before these eight, in every lane
#define LAST   Y1 // selects the last lane
#define WORDS  Y2 // masks an index into the filter
#define BITS   Y3 // masks a shift

#define BROADCAST(value, lanes) MOVL value, BX; VMOVD BX, X4; VPBROADCASTD X4, lanes

// func siftAVX2(f *filter, first uint64, steps *[groupSize]int32) uint64
TEXT ·siftAVX2(SB), NOSPLIT, $0-32
	MOVQ f+0(FP), DI
	MOVQ first+8(FP), AX
	MOVQ steps+16(FP), SI
	BROADCAST(AX, BEFORE)
	BROADCAST($7, LAST)
	BROADCAST($(const_filterBits/32-1), WORDS)
	BROADCAST($31, BITS)
	XORL AX, AX
	MOVL $(const_groupSize/8), CX

eight:
	// Running sums, first within each half.
	VMOVDQU    (SI), Y4
	VPSLLDQ    $4, Y4, Y5
	VPADDD     Y5, Y4, Y4
	VPSLLDQ    $8, Y4, Y5
	VPADDD     Y5, Y4, Y4
	VPSHUFD    $0xff, Y4, Y5
	VPERM2I128 $0x08, Y5, Y5, Y5
	VPADDD     Y5, Y4, Y4
	VPERMD     Y4, LAST, Y5
	VPADDD     BEFORE, Y4, Y4
	VPADDD     Y5, BEFORE, BEFORE

	// Each number's bit is shifted to the top of its lane.
	VPSRLD     $5, Y4, Y5
	VPAND      WORDS, Y5, Y5
	VPCMPEQD   Y6, Y6, Y6
	VPXOR      Y7, Y7, Y7
	VPGATHERDD Y6, (DI)(Y5*4), Y7
	VPANDN     BITS, Y4, Y4
	VPSLLVD    Y4, Y7, Y7
	VMOVMSKPS  Y7, BX
	ORQ        BX, AX
	RORQ       $8, AX

	ADDQ $32, SI
	DECL CX
	JNZ  eight
	VZEROUPPER
	MOVQ AX, ret+24(FP)
	RET
