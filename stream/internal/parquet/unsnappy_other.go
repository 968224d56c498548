//go:build !amd64 || purego

package parquet

import "github.com/klauspost/compress/snappy"

// unpackSnappy fills out exactly.
func unpackSnappy(out, packed []byte) error {
	if size, err := snappy.DecodedLen(packed); err != nil || size != len(out) {
		return errUnpackedSize
	}
	_, err := snappy.DecodeStrict(out, packed)
	return err
}
