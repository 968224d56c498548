package rules

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestE164AgreesWithStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, power := range pow10 {
		numbers := []uint64{power - 1, power}
		for range 10_000 {
			numbers = append(numbers, random.Uint64N(power))
		}
		for _, number := range numbers {
			if got := E164(number); got != "+"+strconv.FormatUint(number, 10) {
				t.Fatalf("%d is written as %s", number, got)
			}
		}
	}
}
