//go:build !purego

#include "textflag.h"

// func maskAVX2(masks []uint64, text []byte, m *marks)
TEXT ·maskAVX2(SB), NOSPLIT, $0-56
	MOVQ         masks_base+0(FP), DI
	MOVQ         text_base+24(FP), SI
	MOVQ         text_len+32(FP), CX
	ADDQ         SI, CX
	MOVQ         m+48(FP), AX
	VPBROADCASTB 0(AX), Y0
	VPBROADCASTB 1(AX), Y1
	VPBROADCASTB 2(AX), Y2
	VPBROADCASTB 3(AX), Y3

half: // of a mask
	CMPQ      SI, CX
	JCC       done
	VMOVDQU   (SI), Y4
	VPCMPEQB  Y0, Y4, Y5
	VPCMPEQB  Y1, Y4, Y6
	VPCMPEQB  Y2, Y4, Y7
	VPCMPEQB  Y3, Y4, Y8
	VPOR      Y5, Y6, Y5
	VPOR      Y7, Y8, Y7
	VPOR      Y5, Y7, Y5
	VPMOVMSKB Y5, AX
	MOVL      AX, (DI)
	ADDQ      $32, SI
	ADDQ      $4, DI
	JMP       half

done:
	VZEROUPPER
	RET
