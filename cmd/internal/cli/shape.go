package cli

import (
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"sluice/stream"
)

type shapeFlags struct {
	selected, dropped, renamed, decoded, masked, hashed []string
}

func (f *shapeFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringSliceVar(&f.selected, "select", nil, "write only these `COLUMNS`, in this order")
	flags.StringSliceVar(&f.dropped, "drop", nil, "leave out these `COLUMNS`")
	flags.StringSliceVar(&f.renamed, "rename", nil, "give columns other names, as `OLD=NEW`. The other flags use the old names")
	flags.StringArrayVar(&f.decoded, "decode", nil, "replace codes with texts, as `COLUMN=FILE`. The file's first two columns are the code and its text")
	flags.StringArrayVar(&f.masked, "mask", nil, "keep only the ends of a `COLUMN`, as in 138****8000. COLUMN=1:0 keeps one character at the start and none at the end")
	flags.StringSliceVar(&f.hashed, "hash", nil, "replace the values of these `COLUMNS` with a keyed hash [the key: $SLUICE_HASH_KEY]")
}

func (f *shapeFlags) shape() (*stream.Shape, error) {
	s := &stream.Shape{Select: f.selected, Drop: f.dropped, Rename: map[string]string{}, Decode: map[string]stream.Codes{}, Mask: map[string]stream.Mask{}}
	for _, pair := range f.renamed {
		old, name, _ := strings.Cut(pair, "=")
		if old == "" || name == "" {
			return nil, usage("--rename has %q: write it as OLD=NEW", pair)
		}
		s.Rename[old] = name
	}
	for _, pair := range f.decoded {
		column, file, _ := strings.Cut(pair, "=")
		if column == "" || file == "" {
			return nil, usage("--decode has %q: write it as COLUMN=FILE", pair)
		}
		s.Decode[column] = stream.Codes{File: file}
	}
	for item := range strings.SplitSeq(strings.Join(f.masked, ","), ",") {
		column, ends, given := strings.Cut(item, "=")
		mask := stream.UsualMask()
		if given {
			first, last, _ := strings.Cut(ends, ":")
			var firstErr, lastErr error
			mask.First, firstErr = strconv.Atoi(first)
			mask.Last, lastErr = strconv.Atoi(last)
			if firstErr != nil || lastErr != nil {
				return nil, usage("--mask has %q: write it as COLUMN or COLUMN=FIRST:LAST, such as name=1:0", item)
			}
		}
		if f.masked != nil {
			s.Mask[column] = mask
		}
	}
	for _, column := range f.hashed {
		if _, twice := s.Mask[column]; twice {
			return nil, usage("%q has both --mask and --hash: choose one", column)
		}
		s.Mask[column] = stream.Mask{Hash: true}
	}
	return s, nil
}
