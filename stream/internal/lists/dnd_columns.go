package lists

import (
	"regexp"
	"slices"
	"strings"

	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
)

// The usual names of an opt-out file's columns. Names such as end_date and 到期日期 are left
// out: they may be the end of a contract, and a past day would keep an opt-out off the list.
var (
	reasonNames = []string{"reason", "原因", "免打扰原因", "退订原因"}
	untilNames  = []string{
		"until", "valid_until", "expires", "expires_at", "expires_on", "expiry", "expiry_date", "expiration", "expiration_date",
		"失效日期", "失效时间", "截止日期", "有效期至", "免打扰失效日期", "免打扰截止日期",
	}
)

// These patterns match names after [formats.FoldName].
const (
	// Any words may come before these, as in home_phone.
	phoneWords = `.*(phone|mobile|landline|msisdn|手机|电话|座机|固话|联系方式)`
	// These also end other names, such as hotel and 身份证号码.
	weakPhoneWords = `(home|work|office|contact|other|alt|alternate|backup|second|secondary|备用|其他|联系|家庭|办公|用户|客户|主|副)?(tel|cell|号码)`

	phonePattern = `^(` + phoneWords + `|` + weakPhoneWords + `)(numbers?|num|no|号码|号)?[0-9一二三.#]*(\(.*\))?$`
	flagPattern  = `^(is|是否)?(opt(ed)?out|dnd|dnc|donot(call|disturb|contact)|unsubscribed?|免打扰|退订|拒访|黑名单)(flag|status|标志|标识|标记|状态)?\??(\(.*\))?$`
)

// matchesName also tries a name without its table. It needs both forms, as phone.1 is what pandas calls a second phone column.
func matchesName(pattern *regexp.Regexp, name string) bool {
	return pattern.MatchString(formats.FoldName(name)) || pattern.MatchString(formats.FoldName(formats.Unqualified(name)))
}

// A dndLayout has the positions of an opt-out file's columns. A missing one is -1.
type dndLayout struct {
	header                    []string
	phones                    []int
	reason, until, area, when int
	flags                     []int // columns that say whether a row opts out
	searched                  []int // columns in which a number is shown to the user
	unused                    []int
}

// columnNames returns the names in an option that lists some with commas. One name may also have a comma in it.
func columnNames(option string) []string {
	if option == "" {
		return nil
	}
	return slices.Compact(append([]string{option}, strings.Split(option, ",")...))
}

// findLayout finds the columns. phone is the wanted phone column, and phoneOption is the option that names it, if any.
func findLayout(header []string, phone column.Wanted, phoneOption string, o DNDOptions, whenColumn string) (*dndLayout, error) {
	ignored := column.Matches(header, columnNames(o.IgnoreColumns)...)
	visible := slices.Clone(header) // the columns that can be found by a usual name
	for _, position := range ignored {
		visible[position] = ""
	}
	l := &dndLayout{header: header}
	for _, role := range []struct {
		position     *int
		name, option string
		usual        []string
	}{
		{&l.reason, "reason", o.ReasonColumn, reasonNames},
		{&l.until, "until", o.UntilColumn, untilNames},
		{&l.area, "area", o.AreaColumn, nil},
	} {
		wanted, among := column.Named(role.name, role.option, "--"+role.name+"-column"), header
		if role.option == "" {
			wanted, among = column.Wanted{Role: role.name, Names: role.usual, Remedy: "name the right one with --" + role.name + "-column", Optional: true}, visible
		}
		wanted.Remedy += ". If the file has no header, name its columns with --columns"
		found, err := column.Find(among, wanted)
		if err != nil {
			return nil, err
		}
		*role.position = found[0]
	}
	found, err := column.Find(header, column.Named("when", whenColumn, "--when"))
	if err != nil {
		return nil, err
	}
	l.when = found[0]
	if err := l.findPhones(visible, phone, phoneOption); err != nil {
		return nil, err
	}
	isFlag := regexp.MustCompile(flagPattern)
	for position, name := range visible {
		if slices.Contains(l.phones, position) || position == l.area {
			continue
		}
		if matchesName(isFlag, name) {
			l.flags = append(l.flags, position)
		}
		if !slices.Contains(ignored, position) && position != l.until {
			l.searched = append(l.searched, position)
		}
		if position != l.reason && position != l.until && position != l.when {
			l.unused = append(l.unused, position)
		}
	}
	return l, nil
}

func (l *dndLayout) findPhones(visible []string, phone column.Wanted, option string) error {
	if option != "" && column.Matches(l.header, option) == nil {
		for name := range strings.SplitSeq(option, ",") {
			if _, err := column.Find(l.header, column.Phone(name)); err != nil {
				return err
			}
		}
	}
	isPhone := regexp.MustCompile(phonePattern)
	for position, name := range visible {
		taken := slices.Contains([]int{l.reason, l.until, l.area, l.when}, position)
		named := column.Matches([]string{name}, phone.Names...) != nil
		if !taken && (named || option == "" && matchesName(isPhone, name)) {
			l.phones = append(l.phones, position)
		}
	}
	if l.phones != nil {
		return nil
	}
	if _, err := column.Find(l.header, phone); err != nil {
		return err
	}
	return fault.Usagef("its phone column is also named by another option, such as --ignore-columns: take it out of that one")
}

// names returns the names of some columns. It leaves out those without a name.
func (l *dndLayout) names(positions []int) []string {
	return slices.DeleteFunc(column.Select(l.header, positions), func(name string) bool { return name == "" })
}
