package gen

import (
	"fmt"
	"math/bits"
	"strings"
	"sync"
)

type city struct{ province, areaCode string }

// provinceCodes gives ranges of each province's area codes.
const provinceCodes = `北京 10 10,上海 21 21,天津 22 22,重庆 23 23,河北 310 319,山西 349 359,河南 370 379,辽宁 411 419,吉林 431 439,
黑龙江 451 459,内蒙古 470 479,江苏 510 519,山东 530 539,安徽 550 559,安徽 561 564,浙江 570 580,福建 591 599,湖北 710 719,湖南 730 731,
湖南 734 739,广东 750 760,广东 762 763,广东 768 769,广西 770 779,江西 790 799,四川 816 818,四川 825 827,四川 830 839,贵州 851 859,
云南 870 879,西藏 891 897,海南 898 898,陕西 911 917,甘肃 930 939,宁夏 951 955,青海 970 977,新疆 990 999`

// eightDigitCodes are those of the cities whose local numbers have eight digits. The others have seven.
const eightDigitCodes = `010 021 022 023 0311 0371 0377 0379 0411 0431 0432 0451 0510 0511 0512 0513 0514 0515 0516 0517 0518 0519
0531 0532 0551 0571 0573 0574 0575 0576 0577 0579 0591 0595 0731 0754 0755 0757 0760 0769 0791 0851 0871 0898`

// landline writes a number of the city. local has eight digits.
func (c city) landline(local int) string {
	if !strings.Contains(eightDigitCodes, c.areaCode) {
		local /= 10
	}
	return fmt.Sprintf("%s-%d", c.areaCode, local)
}

var cities = sync.OnceValue(func() (all []city) {
	for entry := range strings.SplitSeq(provinceCodes, ",") {
		var province string
		var first, last int
		if _, err := fmt.Sscan(entry, &province, &first, &last); err != nil {
			panic(err)
		}
		for code := first; code <= last; code++ {
			all = append(all, city{province, fmt.Sprint("0", code)})
		}
	}
	return all
})

const (
	firstPrefix, allPrefixes = 1_300_000, 700_000
	numbersInPrefix          = 10_000
	prefixesInBlock          = 10_000 // as in 138, which an operator gets whole
)

// prefix returns the i-th mobile prefix in use. They fill whole blocks, spread over 130 to 199.
func (j Job) prefix(i int) (uint64, city) {
	blocks := (j.Prefixes + prefixesInBlock - 1) / prefixesInBlock
	block := i / prefixesInBlock * (allPrefixes / prefixesInBlock) / blocks
	prefix := uint64(firstPrefix + block*prefixesInBlock + i%prefixesInBlock)
	return prefix, cities()[mix(prefix^j.Seed)%uint64(len(cities()))]
}

// mobile returns a person's national number. No two people share one.
func (j Job) mobile(person int) (uint64, city) {
	place := shuffle(uint64(person), uint64(j.Prefixes)*numbersInPrefix, j.Seed)
	prefix, home := j.prefix(int(place / numbersInPrefix))
	return prefix*numbersInPrefix + place%numbersInPrefix, home
}

// shuffle is a random permutation of the numbers below size: a Feistel network,
// applied until its result is in range. A plain stride would space the numbers
// evenly, and flatter both the packing and the look-ups.
func shuffle(n, size, seed uint64) uint64 {
	half := (bits.Len64(size) + 1) / 2
	mask := uint64(1)<<half - 1
	for n %= size; ; {
		left, right := n>>half, n&mask
		for round := range uint64(4) {
			left, right = right, left^mix(right+round<<32+seed<<40)&mask
		}
		n = left<<half | right
		if n < size {
			return n
		}
	}
}

// mix is the finaliser of SplitMix64.
func mix(n uint64) uint64 {
	n = (n ^ n>>30) * 0xbf58476d1ce4e5b9
	n = (n ^ n>>27) * 0x94d049bb133111eb
	return n ^ n>>31
}
