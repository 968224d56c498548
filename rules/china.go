package rules

import (
	"bytes"
	"encoding/binary"
)

const (
	china     = "CN"
	chinaCode = "86"

	// What the country code adds to a national number of 10 and of 11 digits.
	chinaShort = 86e10
	chinaLong  = 86e11
)

// plainChineseMobile is the fast path for nine rows in ten: eleven bare digits that start with 13 to 19. It reads eight digits at a time.
func plainChineseMobile(cell []byte) (uint64, bool) {
	if len(cell) != 11 {
		return 0, false
	}
	const aboveNine, highBits = 0x7676767676767676, 0x8080808080808080
	second, third := uint64(cell[1]-'0'), uint64(cell[2]-'0')
	rest := binary.LittleEndian.Uint64(cell[3:]) ^ asciiZeros
	if cell[0] != '1' || second-3 > 6 || third > 9 || (rest|(rest+aboveNine))&highBits != 0 {
		return 0, false
	}
	rest = (rest*10 + rest>>8) & 0x00ff00ff00ff00ff
	rest = (rest*100 + rest>>16) & 0x0000ffff0000ffff
	rest = (rest*10000 + rest>>32) & 0xffffffff
	return chinaLong + 1e10 + second*1e9 + third*1e8 + rest, true
}

// readChinese reads a cell of a batch.
func readChinese(cell []byte) uint64 {
	if number, ok := plainChineseMobile(cell); ok {
		return number
	}
	var scratch [scratchSize]byte
	d, ok := readDialled(scratch[:], cell)
	switch {
	case !ok:
		return badDigits
	case d.outsideChina():
		return badPrefix
	}
	return chineseNumber(d)
}

func (d dialled) outsideChina() bool {
	return d.international && !bytes.HasPrefix(d.digits, []byte(chinaCode))
}

// chineseNumber returns the number, or its fault. d must not be outsideChina.
// A short group of digits after a whole landline number is an extension.
func chineseNumber(d dialled) uint64 {
	whole := chineseDigits(d.digits, d.international)
	if isChineseMobile(whole) {
		return whole
	}
	if extension := lastGroupSize(d.cell); extension > 0 && extension <= maxExtensionDigits && extension < len(d.digits) {
		if line := chineseDigits(d.digits[:len(d.digits)-extension], d.international); usable(line) && !isChineseMobile(line) {
			return line
		}
	}
	return whole
}

func chineseDigits(national []byte, international bool) uint64 {
	if international || len(national) > 11 {
		national = bytes.TrimPrefix(national, []byte(chinaCode))
	}
	national = bytes.TrimPrefix(national, []byte("0"))
	if len(national) == 0 {
		return noNumber
	}
	if len(national) != 10 && len(national) != 11 {
		return badLength
	}
	long, lead, value := len(national) == 11, digitsValue(national[:2]), digitsValue(national)
	switch {
	case long && (lead == 10 || lead/10 == 2), !long && lead > 10 && lead < 20:
		return badLength
	case lead < 10, !isChineseMobile(chinaLong+value) && !isChineseLandline(value):
		return badPrefix
	case long:
		return chinaLong + value
	default:
		return chinaShort + value
	}
}

func isChineseMobile(number uint64) bool {
	return number >= chinaLong+13e9 && number < chinaLong+20e9
}

// appendChineseNational appends a number as it is dialled inside China.
func appendChineseNational(text []byte, number uint64) []byte {
	if !isChineseMobile(number) {
		text = append(text, '0')
	}
	if number >= chinaLong {
		return appendDigits(text, number-chinaLong)
	}
	return appendDigits(text, number-chinaShort)
}
