package lists

import (
	"slices"
	"strings"

	"sluice/rules/cell"
	"sluice/stream/internal/fault"
)

// What the cells of a flag column say, after [cell.Key].
var (
	noWords  = []string{"n", "no", "f", "false", "0", "off", "否", "不", "不是", "无", "关", "关闭", "取消", "已取消", "未开通", "未退订"}
	yesWords = []string{"y", "yes", "t", "true", "1", "on", "是", "开", "开启", "开通", "已开通", "退订", "已退订"}
)

// hasKey reports whether text is one of the keys, ignoring letter case, width and the spaces around it.
func hasKey(keys []string, text []byte) bool {
	var scratch [32]byte
	key := cell.Key(scratch[:], text)
	return slices.ContainsFunc(keys, func(other string) bool { return other == string(key) })
}

// A rowFilter is the option --when. Its zero value takes every row.
type rowFilter struct {
	column   string
	keys     []string
	meansYes bool // a key is one of yesWords
}

func parseWhen(option string) (rowFilter, error) {
	if option == "" {
		return rowFilter{}, nil
	}
	name, values, found := strings.Cut(option, "=")
	f := rowFilter{column: strings.TrimSpace(name)}
	if !found || f.column == "" {
		return f, fault.Usagef("--when needs a column and its values, as in --when opt_out=Y,yes")
	}
	for value := range strings.SplitSeq(strings.ReplaceAll(values, "，", ","), ",") {
		f.keys = append(f.keys, string(cell.Key(nil, []byte(value))))
		f.meansYes = f.meansYes || hasKey(yesWords, []byte(value))
	}
	return f, nil
}
