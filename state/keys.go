package state

import "encoding/binary"

// The first byte of a key says what it holds. The records sort below the
// tables, so that compacting records never rewrites a table.
type keyKind byte

const (
	headKey       keyKind = 'h' // the head, as JSON
	markKey       keyKind = 'm' // + commit: nothing. Only zero and the last commit have one
	checksumsKey  keyKind = 'c' // + file: the checksums of a stored file
	sharedNameKey keyKind = 'u' // + file: its name in a cluster's shared files
	batchKey      keyKind = 'b' // + id: a Batch, as JSON
	orderKey      keyKind = 'v' // + version and id: nothing. It lists the batches in the order of their commits
	openKey       keyKind = 'o' // the same, for the batches that are open
	dndChangeKey  keyKind = 'd' // + seq: a dndRecord, as JSON
	dndImportKey  keyKind = 'i' // + seq: a DNDImport, as JSON
	refusalKey    keyKind = 'r' // + delivery, a zero and the row: why a database refused it
	sinkKey       keyKind = 'k' // + name: a sink's record
	noteKey       keyKind = 'n' // + key: a note's record
	attachmentKey keyKind = 'a' // + version and name: an attachment's data
	logKey        keyKind = 'l' // + seq: a line of the change log
	segmentKey    keyKind = 's' // + table: a segment's description
	trashFileKey  keyKind = 'f' // + file: a stored file that is yet to be removed
	trashTableKey keyKind = 't' // + table: a table that is yet to be dropped
	tableKey      keyKind = 0xF0
)

func (k keyKind) named(name string) []byte { return append([]byte{byte(k)}, name...) }

func (k keyKind) numbered(n uint64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 17), byte(k)), n)
}

// entryKey returns the key of a table's value for the numbers up to and including number.
func entryKey(table, number uint64) []byte {
	return binary.BigEndian.AppendUint64(tableKey.numbered(table), number)
}

func entryNumber(key []byte) uint64 { return binary.BigEndian.Uint64(key[9:]) }
