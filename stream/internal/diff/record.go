package diff

import "encoding/binary"

// A record is three numbers of four bytes, and then its cells. A cell is its size plus one, or zero for a null, and its bytes.
type record []byte

// Where the numbers are. Once a record has been matched, its change takes the place of the key's end.
const (
	positionAt   = 0
	keyEndAt     = 4
	changeAt     = keyEndAt
	sizeAt       = 8
	recordHeader = 12
)

func (r record) number(at int) int  { return int(binary.LittleEndian.Uint32(r[at:])) }
func (r record) set(at, number int) { binary.LittleEndian.PutUint32(r[at:], uint32(number)) }
func (r record) key() []byte        { return r[recordHeader:r.number(keyEndAt)] }

// A paired record has its key's end set to zero.
func (r record) isPaired() bool { return r.number(keyEndAt) == 0 }
func (r record) setPaired()     { r.set(keyEndAt, 0) }

// first returns the first record in records.
func first(records []byte) record { return records[:record(records).number(sizeAt)] }

// split gives each cell its bytes, or nil for a null.
func (r record) split(cells [][]byte) {
	rest := r[recordHeader:]
	for i := range cells {
		mark, skip := binary.Uvarint(rest)
		cells[i], rest = nil, rest[skip:]
		if mark > 0 {
			cells[i], rest = rest[:mark-1], rest[mark-1:]
		}
	}
}
