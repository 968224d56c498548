// Package extractor is the contract between an extraction and a database's dialect.
package extractor
