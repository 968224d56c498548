// Package hadoop unpacks the framing that Hadoop's codecs put around snappy, LZ4 and zlib.
package hadoop
