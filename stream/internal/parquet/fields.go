package parquet

// The field ids of parquet.thrift, struct by struct.
const (
	fileVersion      = 1
	fileSchema       = 2
	fileRows         = 3
	fileGroups       = 4
	fileMetadata     = 5
	fileCreatedBy    = 6
	fileColumnOrders = 7
	fileEncryption   = 8

	metadataKey   = 1
	metadataValue = 2

	elementType       = 1
	elementLength     = 2
	elementRepetition = 3
	elementName       = 4
	elementChildren   = 5
	elementConverted  = 6
	elementScale      = 7
	elementPrecision  = 8
	elementLogical    = 10

	logicalString    = 1
	logicalMap       = 2
	logicalList      = 3
	logicalEnum      = 4
	logicalDecimal   = 5
	logicalDate      = 6
	logicalTime      = 7
	logicalTimestamp = 8
	logicalInteger   = 10
	logicalJSON      = 12
	logicalUUID      = 14
	logicalFloat16   = 15

	decimalScale     = 1
	decimalPrecision = 2
	timeIsUTC        = 1
	timeUnit         = 2
	unitMillis       = 1
	unitMicros       = 2
	integerIsSigned  = 2
	orderOfType      = 1

	groupChunks     = 1
	groupUnpacked   = 2
	groupRows       = 3
	groupSorting    = 4
	groupOffset     = 5
	groupPackedSize = 6
	groupOrdinal    = 7

	chunkFile            = 1
	chunkOffset          = 2
	chunkMeta            = 3
	chunkOffsetIndex     = 4
	chunkOffsetIndexSize = 5
	chunkColumnIndex     = 6
	chunkColumnIndexSize = 7

	metaType           = 1
	metaEncodings      = 2
	metaPath           = 3
	metaCodec          = 4
	metaValues         = 5
	metaUnpacked       = 6
	metaPackedSize     = 7
	metaFirstPage      = 9
	metaIndexPage      = 10
	metaDictionaryPage = 11
	metaStatistics     = 12
	metaBloomFilter    = 14

	statisticsNulls = 3

	pageType       = 1
	pageUnpacked   = 2
	pagePackedSize = 3
	pageCRC        = 4
	pageV1         = 5
	pageDictionary = 7
	pageV2         = 8

	headerValues       = 1 // of all three kinds of page
	v1Encoding         = 2 // and a dictionary's
	v1DefinitionCoding = 3
	v1RepetitionCoding = 4
	v2Encoding         = 4
	v2DefinitionBytes  = 5
	v2RepetitionBytes  = 6
	v2IsCompressed     = 7
)
