// Package folder is the dialect of a folder, which takes each load as a folder of files.
package folder
